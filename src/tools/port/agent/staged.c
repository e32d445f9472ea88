#include "tools/port/agent/staged.h"

#include "agent/journal.h"
#include "base/hash.h"
#include "tools/port/port.h"

#include <link.h>
#include <pthread.h>

enum {
    LARGEST_PACKED = 32 << 10, /* of one array, in libgomp */
    LARGEST_PACK = 256 << 10,
    KNOWN_ARRAYS = 32,
    SAMPLE = 64,
    MOST_TRIES = 16
};

/* As it was last fetched. */
typedef struct {
    uint64_t host, size, hash;
    uint8_t middle[SAMPLE];
} Array;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Array arrays[KNOWN_ARRAYS];
static size_t array_count;

static int is_plugin(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strstr(object->dlpi_name, "libgomp-plugin-nvptx") != NULL;
}

static void remember(const PortNote *fetch, const uint8_t *data)
{
    size_t slot = 0;
    while (slot < KNOWN_ARRAYS && arrays[slot].host != fetch->host)
        slot++;
    Array *array = &arrays[slot < KNOWN_ARRAYS ? slot : array_count++ % KNOWN_ARRAYS];
    *array = (Array){fetch->host, fetch->size, fetch->hash};
    memcpy(array->middle, data + fetch->size / 2, SAMPLE);
}

/* Where in the pack the array starts, or the pack's size. */
static size_t find_array(const Array *array, Bytes pack)
{
    size_t start = 0;
    for (unsigned i = 0; i < MOST_TRIES && array->size && start + array->size <= pack.size; i++) {
        const uint8_t *from = pack.data + array->size / 2;
        const uint8_t *found =
            memmem(from + start, pack.size - array->size - start + SAMPLE, array->middle, SAMPLE);
        if (!found)
            break;
        start = (size_t)(found - from);
        if (hash_bytes(pack.data + start, array->size, 0) == array->hash)
            return start;
        start = align_up(start + 1, sizeof(float));
    }
    return pack.size;
}

static void note_part(PortNote part, size_t start, Array contents)
{
    part.address += start;
    part.size = contents.size;
    part.host = contents.host;
    part.hash = contents.hash;
    journal_write(&part.note);
}

/* Arrays that were never fetched have unknown bounds, so the rest is cut evenly. Such a slice is
   known by its place in this call's packs. */
static void take_apart(const PortNote *whole, Bytes pack)
{
    bool is_taken[LARGEST_PACK / LEAST_COPY] = {false};
    for (const Array *array = arrays; array < arrays + KNOWN_ARRAYS; array++) {
        size_t start = find_array(array, pack);
        if (start == pack.size || is_taken[(start + array->size / 2) / LEAST_COPY])
            continue;
        note_part(*whole, start, *array);
        for (size_t i = start / LEAST_COPY; i * LEAST_COPY < start + array->size; i++)
            is_taken[i] = true;
    }
    for (size_t start = 0; start + LEAST_COPY <= pack.size; start += LEAST_COPY)
        if (!is_taken[start / LEAST_COPY])
            note_part(*whole, start,
                      (Array){(uint64_t)whole->place.stack * LARGEST_PACK + start + 1, LEAST_COPY,
                              hash_bytes(pack.data + start, LEAST_COPY, 0)});
}

void staged_note_parts(const PortNote *whole, const uint8_t *data)
{
    bool is_fetch = whole->kind == NOTE_FETCHED;
    if (whole->size > (is_fetch ? LARGEST_PACKED : LARGEST_PACK) ||
        !dl_iterate_phdr(is_plugin, NULL))
        return;
    pthread_mutex_lock(&lock);
    if (is_fetch)
        remember(whole, data);
    else
        take_apart(whole, (Bytes){data, whole->size});
    pthread_mutex_unlock(&lock);
}
