#include "report/symbols.h"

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
    const char *path;
    uint32_t modified;
    Dwfl *session;
    Dwfl_Module *module; /* null if the file cannot be read */
    VEC(Answer) answers; /* a search of a large library's symbols takes milliseconds */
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
    VEC_EACH (object, &symbols->objects)
        dwfl_end(object->session);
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
    HostFrame frame = {.object = object->path};
    GElf_Off offset = 0;
    GElf_Sym symbol = {0};
    const char *name =
        dwfl_module_addrinfo(object->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (offset < symbol.st_size)
        frame.function = function_name(job, name);
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = object->module ? dwfl_module_addrdie(object->module, address, &bias) : NULL;
    if (unit && dwarf_haspc(unit, address - bias) > 0) {
        frame.source = line_at(job, unit, address - bias);
        add_inlined(job, unit, address - bias, &frame, &frames);
    }
    *VEC_ADD(job, &frames) = frame;
    return frames;
}

HostFrames symbols_find(Symbols *symbols, const char *path, uint32_t modified, uint64_t address)
{
    Object *object = object_at(symbols, path, modified);
    VEC_EACH (answer, &object->answers) {
        if (answer->address == address)
            return answer->frames;
    }
    Answer answer = {address, frames_at(symbols->job, object, address)};
    *VEC_ADD(symbols->job, &object->answers) = answer;
    return answer.frames;
}
