#include "agent/host/python_generated.h"

#include "agent/host/place_table.h"
#include "agent/host/python_frames.h"
#include "agent/session.h"

typedef struct {
    const char *name, *file, *module;
    uint32_t line, kernel_line;
} Operation;

static OriginsEntry *_Atomic origins; /* the GIL orders its writers */
static _Atomic int compilers;
static _Thread_local int compilers_here;

EntryId origins_entry(void)
{
    return session_id(origins);
}

static bool open_origins(void)
{
    OriginsEntry *entry = origins ? NULL : place_append(sizeof *entry);
    if (entry) {
        place_publish(&entry->entry, ENTRY_ORIGINS);
        origins = entry;
    }
    return origins;
}

FOR_PYTHON void cuWarpsanAddOrigin(const char *name, uint32_t first_line, uint32_t last_line,
                                   const Operation *operations, uint32_t count)
{
    OriginEntry *entry = session_active() && open_origins()
                             ? place_append(sizeof *entry + count * sizeof(OriginOperation))
                             : NULL;
    if (!entry)
        return;
    PythonStack stack;
    python_stack(&stack);
    entry->previous = origins->latest;
    entry->name = place_text(name);
    entry->first_line = first_line;
    entry->last_line = last_line;
    entry->compiled_at = stack.frames;
    for (const Operation *operation = operations; operation < operations + count; operation++)
        entry->operations[entry->count++] = (OriginOperation){
            place_text(operation->name), place_text(operation->file), place_text(operation->module),
            operation->line, operation->kernel_line};
    origins->latest = place_publish(&entry->entry, ENTRY_ORIGIN);
}

/* XLA compiles on the calling thread and on threads of its own, which run no Python. */
bool origins_is_compiling(void)
{
    return compilers && (compilers_here || !PyGILState_GetThisThreadState());
}

FOR_PYTHON void cuWarpsanCountCompilers(int change)
{
    compilers += change;
    compilers_here += change;
}
