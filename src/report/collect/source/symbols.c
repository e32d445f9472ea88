#include "report/collect/source/symbols.h"

#include "base/demangle.h"
#include "base/tree.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    uint64_t address;
    HostFrames frames;
} Answer;

typedef struct {
    uint64_t start, size;
    const char *name;
    unsigned strength; /* of its binding */
    int number;
} NamedRange;

typedef struct {
    const char *path;
    uint32_t modified;
    Dwfl *session;
    Dwfl_Module *module;    /* null if the file cannot be read */
    VEC(NamedRange) ranges; /* sorted, since libdw reads all symbols for each address */
    void *answers;          /* a search tree */
} Object;

struct Symbols {
    Job *job;
    VEC(Object) objects;
};

Symbols *symbols_open(Job *job)
{
    Symbols *symbols = NEW(job, Symbols, 1);
    symbols->job = job;
    return symbols;
}

void symbols_close(Symbols *symbols)
{
    VEC_EACH (object, &symbols->objects) {
        dwfl_end(object->session);
        tree_release(object->answers);
    }
}

/* Of several names for one address, the first with the strongest binding comes last. */
static int by_start(const void *left, const void *right)
{
    const NamedRange *a = left, *b = right;
    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    return a->strength != b->strength ? (int)(a->strength - b->strength) : b->number - a->number;
}

static void read_ranges(Job *job, Object *object)
{
    int count = dwfl_module_getsymtab(object->module);
    object->ranges.items = NEW(job, NamedRange, object->ranges.capacity = (size_t)MAX(count, 0));
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(object->module, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || !*name || !symbol.st_size || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS || GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
            continue;
        unsigned binding = GELF_ST_BIND(symbol.st_info);
        *VEC_ADD(job, &object->ranges) = (NamedRange){
            start, symbol.st_size, name, (binding != STB_LOCAL) + (binding == STB_GLOBAL), i};
    }
    qsort(object->ranges.items, object->ranges.count, sizeof(NamedRange), by_start);
}

static const char *name_at(const Object *object, uint64_t address)
{
    size_t low = 0, high = object->ranges.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (object->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const NamedRange *range = low ? &object->ranges.items[low - 1] : NULL;
    return range && address - range->start < range->size ? range->name : NULL;
}

static void read_object(Object *object)
{
    /* Separate debug files are sought on this machine only, never from a server. */
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    struct stat status;
    if (stat(object->path, &status) || !S_ISREG(status.st_mode) ||
        (uint32_t)status.st_mtime != object->modified)
        return;
    int file = open(object->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    object->session = file < 0 ? NULL : dwfl_begin(&callbacks);
    object->module = dwfl_report_elf(object->session, "", object->path, file, 0, true);
    if (object->module)
        dwfl_report_end(object->session, NULL, NULL);
    else if (file >= 0)
        close(file);
}

static Object *object_at(Symbols *symbols, const char *path, uint32_t modified)
{
    VEC_EACH (object, &symbols->objects) {
        if (object->modified == modified && !strcmp(object->path, path))
            return object;
    }
    Object *object = VEC_ADD(symbols->job, &symbols->objects);
    *object = (Object){job_format(symbols->job, "%s", path), modified};
    read_object(object);
    if (object->module)
        read_ranges(symbols->job, object);
    return object;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return (unsigned)number;
}

static SourceLine source_line(Job *job, Dwarf_Die *unit, const char *file, unsigned line)
{
    if (!file || !line)
        return (SourceLine){0};
    const char *folder = *file == '/' ? NULL : text_of(unit, DW_AT_comp_dir);
    return (SourceLine){
        folder ? job_format(job, "%s/%s", folder, file) : job_format(job, "%s", file), line};
}

static SourceLine line_at(Job *job, Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    dwarf_lineno(row, &line);
    return source_line(job, unit, dwarf_linesrc(row, NULL, NULL), (unsigned)line);
}

static SourceLine call_site(Job *job, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    return source_line(job, unit,
                       dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL),
                       number_of(inlined, DW_AT_call_line));
}

static const char *function_name(Job *job, const char *symbol)
{
    return symbol ? demangle(job, job_format(job, "%s", symbol)) : NULL;
}

/* Adds a frame for each inlined call, and leaves `frame` at the line of the outermost. */
static void add_inlined(Job *job, Dwarf_Die *unit, Dwarf_Addr address, HostFrame *frame,
                        HostFrames *frames)
{
    /* The first list goes on into an inlined function's own surroundings, the second into its
       callers. */
    Dwarf_Die *innermost = NULL, *scopes = NULL;
    int count = dwarf_getscopes(unit, address, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        const char *symbol = text_of(&scopes[i], DW_AT_linkage_name);
        *VEC_ADD(job, frames) =
            (HostFrame){function_name(job, symbol ? symbol : text_of(&scopes[i], DW_AT_name)),
                        frame->object, frame->source};
        frame->source = call_site(job, unit, &scopes[i]);
    }
    free(innermost);
    free(scopes);
}

static HostFrames frames_at(Job *job, const Object *object, uint64_t address)
{
    HostFrames frames = {0};
    HostFrame frame = {function_name(job, name_at(object, address)), object->path};
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = object->module ? dwfl_module_addrdie(object->module, address, &bias) : NULL;
    if (unit && dwarf_haspc(unit, address - bias) > 0) {
        frame.source = line_at(job, unit, address - bias);
        add_inlined(job, unit, address - bias, &frame, &frames);
    }
    *VEC_ADD(job, &frames) = frame;
    return frames;
}

static int by_address(const void *left, const void *right)
{
    uint64_t a = ((const Answer *)left)->address, b = ((const Answer *)right)->address;
    return (a > b) - (a < b);
}

HostFrames symbols_find(Symbols *symbols, const char *path, uint32_t modified, uint64_t address)
{
    Object *object = object_at(symbols, path, modified);
    Answer *const *known = tfind(&(Answer){address}, &object->answers, by_address);
    if (known)
        return (*known)->frames;
    Answer *answer = NEW(symbols->job, Answer, 1);
    *answer = (Answer){address, frames_at(symbols->job, object, address)};
    tsearch(answer, &object->answers, by_address);
    return answer->frames;
}
