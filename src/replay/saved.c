#include "replay/saved.h"

#include "base/text_file.h"
#include "record/saved_launch.h"
#include "report/document/fields.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_MEMORY (256ULL << 30)
#define ADDRESSES_END (1ULL << 56)

enum {
    LARGEST_INDEX = 16 << 20,
    LARGEST_CODE = 1 << 30,
    LARGEST_PARAMETERS = 32 << 10,
    MOST_THREADS = 1024,
    MOST_SHARED = 1 << 20,
    MOST_IN_CLUSTER = 16,
    MOST_MULTIPROCESSORS = 1024
};

typedef struct {
    Job *job;
    const char *folder;
    uint64_t total; /* of all memory so far */
} Source;

#define REFUSE(source, format, ...)                                                                \
    fail((source)->job, REASON_DAMAGED_IMAGE, "cannot replay %.80s: " format, (source)->folder,    \
         __VA_ARGS__)

static void unmap(void *argument)
{
    const Bytes *bytes = argument;
    munmap((void *)bytes->data, bytes->size);
}

/* A folder from a stranger must not lead to another of the user's files. */
static Bytes map_file(const Source *source, const char *name, uint64_t limit)
{
    Job *job = source->job;
    if (strchr(name, '/'))
        REFUSE(source, "'%.80s' lies outside the folder", name);
    Bytes *bytes = NEW(job, Bytes, 1);
    int file = open(job_format(job, "%s/%s", source->folder, name),
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status))
        REFUSE(source, "%.60s: %s", name, errno == ELOOP ? "it is a link" : strerror(errno));
    bool fits = S_ISREG(status.st_mode) && status.st_size && (uint64_t)status.st_size <= limit;
    void *data = fits ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    close(file);
    if (!fits)
        REFUSE(source, "%.60s is no file of 1 to %lu bytes", name, limit);
    if (data == MAP_FAILED)
        REFUSE(source, "%.60s does not fit into memory", name);
    *bytes = (Bytes){data, (size_t)status.st_size};
    job_on_release(job, unmap, bytes);
    return *bytes;
}

/* Its type does not matter, so an array that the user has changed and saved again will do. */
static Bytes map_array(const Source *source, const char *name, uint64_t limit)
{
    static const char magic[] = "\x93NUMPY\1";
    enum {
        LENGTH_AT = 8,
        HEADER_AT = 10
    };
    Bytes file = map_file(source, name, limit + HEADER_AT + UINT16_MAX);
    size_t start = HEADER_AT + (file.size < HEADER_AT ? 0 : load_le(file.data + LENGTH_AT, 2));
    if (start > file.size || memcmp(file.data, magic, strlen(magic)) != 0)
        REFUSE(source, "%.60s is no array of NumPy's", name);
    if (file.size - start > limit)
        REFUSE(source, "%.60s has more than %lu bytes", name, limit);
    return (Bytes){file.data + start, file.size - start};
}

static uint64_t number_in(const Source *source, const json_t *value, const char *name,
                          uint64_t least, uint64_t most)
{
    if (!json_is_integer(value) || json_integer_value(value) < (json_int_t)least ||
        count_of(value) > most)
        REFUSE(source, "`%s` must be from %lu to %lu", name, least, most);
    return count_of(value);
}

static uint64_t read_number(const Source *source, const json_t *object, const char *name,
                            uint64_t least, uint64_t most)
{
    return number_in(source, json_object_get(object, name), name, least, most);
}

static void read_shape(const Source *source, const json_t *index, const char *name, uint32_t *shape,
                       uint64_t least, uint64_t most)
{
    for (size_t axis = 0; axis < 3; axis++)
        shape[axis] = (uint32_t)number_in(source, field_item(index, name, axis), name, least, most);
}

static SavedMemory read_memory(Source *source, const json_t *item)
{
    SavedMemory memory = {field_text(item, "name"),
                          read_number(source, item, "address", 1, ADDRESSES_END),
                          read_number(source, item, "size", 0, LARGEST_MEMORY)};
    if ((source->total += memory.size) > LARGEST_MEMORY)
        REFUSE(source, "it has more than %llu GiB of memory", LARGEST_MEMORY >> 30);
    const char *before = field_text(item, "before"), *after = field_text(item, "after");
    memory.before = before ? map_array(source, before, memory.size) : (Bytes){0};
    memory.after = after ? map_array(source, after, memory.size) : (Bytes){0};
    if (after && memory.after.size != memory.size)
        REFUSE(source, "%.60s is cut short", after);
    size_t promised = field_count(item, "before_size");
    if (before && memory.before.size < promised)
        REFUSE(source, "%.60s is cut short", before);
    if (!before && !after && memory.size)
        REFUSE(source, "the memory at 0x%lx was not saved", memory.address);
    return memory;
}

static SavedMemories read_list(Source *source, const json_t *index, const char *name)
{
    SavedMemories list = {0};
    if (!json_is_array(json_object_get(index, name)) ||
        field_length(index, name) > MOST_SAVED_BUFFERS)
        REFUSE(source, "`%s` must be a list of at most %d", name, MOST_SAVED_BUFFERS);
    FIELD_EACH (item, index, name) {
        SavedMemory memory = read_memory(source, item);
        if (memory.size)
            *VEC_ADD(source->job, &list) = memory;
    }
    return list;
}

static const json_t *read_index(const Source *source)
{
    Job *job = source->job;
    Bytes text;
    int error = text_file_read(job, job_format(job, "%s/" SAVED_INDEX, source->folder),
                               LARGEST_INDEX, &text);
    if (error)
        REFUSE(source, SAVED_INDEX ": %s", strerror(error));
    json_error_t fault;
    const json_t *index = job_json(job, json_loadb((const char *)text.data, text.size, 0, &fault));
    if (!index)
        REFUSE(source, SAVED_INDEX ", line %d: %.100s", fault.line, fault.text);
    if (!field_is_given(index, "version"))
        REFUSE(source, "%s", "it is a dump without code, as from a graph or an earlier warpsan");
    if (field_count(index, "version") > SAVED_VERSION)
        REFUSE(source, "its version is %lu; it needs a newer warpsan",
               field_count(index, "version"));
    read_number(source, index, "version", 1, SAVED_VERSION);
    return index;
}

static void check_code(Job *job, void *argument)
{
    const SavedLaunch *saved = argument;
    const Cubin *cubin = cubin_read(job, saved->code);
    uint32_t symbol = cubin_find_kernel(cubin, saved->symbol);
    if (!symbol)
        fail(job, REASON_NO_CODE, "it lacks the kernel");
    const Kernel *kernel = kernel_open_alone(job, cubin, symbol);
    size_t end = 0;
    VEC_EACH (parameter, &kernel->parameters)
        end = MAX(end, (size_t)parameter->offset + parameter->size);
    if (end != saved->parameters.size)
        fail(job, REASON_NO_CODE, "its kernel does not take the bytes of " SAVED_PARAMETERS);
}

static void check_whole(const Source *source, SavedLaunch *saved)
{
    uint64_t end = 0;
    VEC_EACH (buffer, &saved->buffers) {
        if (buffer->address < end)
            REFUSE(source, "the buffer at 0x%lx overlaps the one before", buffer->address);
        end = buffer->address + buffer->size;
        saved->lacks_memory |= buffer->before.size < buffer->size;
    }
    VEC_EACH (variable, &saved->variables) {
        if (!variable->name)
            REFUSE(source, "the variable at 0x%lx has no name", variable->address);
    }
    Job scratch = {0};
    bool is_sound = job_try(&scratch, check_code, saved);
    job_release(&scratch);
    if (!is_sound)
        REFUSE(source, SAVED_CODE ": %.120s", scratch.failure.message);
}

SavedLaunch saved_read(Job *job, const char *folder)
{
    Source source = {job, folder};
    const json_t *index = read_index(&source);
    SavedLaunch saved = {field_text_or(index, "kernel", ""),
                         field_text_or(index, "symbol", ""),
                         map_file(&source, SAVED_CODE, LARGEST_CODE),
                         map_array(&source, SAVED_PARAMETERS, LARGEST_PARAMETERS),
                         .is_cooperative = field_is_true(index, "cooperative"),
                         .lacks_memory = field_is_true(index, "lacks_memory")};
    read_shape(&source, index, "grid", saved.grid, 1, INT32_MAX);
    read_shape(&source, index, "block", saved.block, 1, MOST_THREADS);
    read_shape(&source, index, "cluster", saved.cluster, 0, MOST_IN_CLUSTER);
    if (saved.grid[1] > UINT16_MAX || saved.grid[2] > UINT16_MAX)
        REFUSE(&source, "`grid` may have at most %d blocks along y and z", UINT16_MAX);
    saved.shared_size = (uint32_t)read_number(&source, index, "shared_size", 0, MOST_SHARED);
    saved.multiprocessors =
        (uint32_t)read_number(&source, index, "multiprocessors", 1, MOST_MULTIPROCESSORS);
    saved.buffers = read_list(&source, index, "buffers");
    saved.variables = read_list(&source, index, "variables");
    check_whole(&source, &saved);
    return saved;
}
