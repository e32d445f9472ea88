#include "agent/host/python_generated.h"

#include "agent/host/place_table.h"
#include "agent/host/python_frames.h"
#include "agent/session.h"

typedef struct {
    const char *name, *file, *module;
    uint32_t line, kernel_line;
} Operation;

static SourceMapsEntry *_Atomic source_maps; /* the GIL orders its writers */
static _Atomic int compilers;
static _Thread_local int compilers_here;

EntryId source_maps_entry(void)
{
    return session_id(source_maps);
}

static bool open_source_maps(void)
{
    SourceMapsEntry *entry = source_maps ? NULL : place_append(sizeof *entry);
    if (entry) {
        place_publish(&entry->entry, ENTRY_SOURCE_MAPS);
        source_maps = entry;
    }
    return source_maps;
}

FOR_PYTHON void cuWarpsanAddSourceMap(const char *name, uint32_t first_line, uint32_t last_line,
                                      const Operation *operations, uint32_t count)
{
    SourceMapEntry *entry = session_active() && open_source_maps()
                                ? place_append(sizeof *entry + count * sizeof(MappedOperation))
                                : NULL;
    if (!entry)
        return;
    PythonStack stack;
    python_stack(&stack);
    entry->previous = source_maps->latest;
    entry->name = place_text(name);
    entry->first_line = first_line;
    entry->last_line = last_line;
    entry->compiled_at = stack.frames;
    for (const Operation *operation = operations; operation < operations + count; operation++)
        entry->operations[entry->count++] = (MappedOperation){
            place_text(operation->name), place_text(operation->file), place_text(operation->module),
            operation->line, operation->kernel_line};
    source_maps->latest = place_publish(&entry->entry, ENTRY_SOURCE_MAP);
}

/* XLA compiles on the calling thread and on threads of its own, which run no Python. */
bool generated_is_compiling(void)
{
    return compilers && (compilers_here || !PyGILState_GetThisThreadState());
}

FOR_PYTHON void cuWarpsanCountCompilers(int change)
{
    compilers += change;
    compilers_here += change;
}
