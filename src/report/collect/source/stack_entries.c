#include "report/collect/source/stack_entries.h"

#include "report/collect/source/lines.h"

#include <limits.h>

enum {
    MOST_FRAMES = 256
};

const char *read_text(Job *job, const LogHeader *log, EntryId id)
{
    size_t size;
    const TextEntry *entry = log_entry(log, id, ENTRY_TEXT, sizeof *entry, &size);
    return entry ? job_format(job, "%.*s", (int)MIN(size - sizeof *entry, PATH_MAX), entry->text)
                 : NULL;
}

StackParts read_stack(const LogHeader *log, EntryId id)
{
    size_t size;
    const StackEntry *entry = log_entry(log, id, ENTRY_STACK, sizeof *entry, &size);
    return entry ? entry->parts : (StackParts){0};
}

static size_t frames_within(uint32_t stated, size_t room)
{
    return MIN(stated, MIN(room, MOST_FRAMES));
}

void read_python_frames(Job *job, const LogHeader *log, EntryId id, HostFrames *frames)
{
    size_t size;
    const PythonFramesEntry *entry = log_entry(log, id, ENTRY_PYTHON_FRAMES, sizeof *entry, &size);
    size_t count =
        entry ? frames_within(entry->count, (size - sizeof *entry) / sizeof(PythonFrame)) : 0;
    for (size_t i = 0; i < count; i++) {
        PythonFrame frame = entry->frames[i];
        *VEC_ADD(job, frames) = (HostFrame){read_text(job, log, frame.function),
                                            NULL,
                                            {read_text(job, log, frame.file), frame.line}};
    }
}

void read_native_frames(Job *job, const LogHeader *log, EntryId id, Symbols *symbols,
                        HostFrames *frames)
{
    size_t size;
    const NativeFramesEntry *entry = log_entry(log, id, ENTRY_NATIVE_FRAMES, sizeof *entry, &size);
    size_t count =
        entry ? frames_within(entry->count, (size - sizeof *entry) / sizeof(NativeFrame)) : 0;
    for (size_t i = 0; i < count; i++) {
        NativeFrame frame = entry->frames[i];
        const char *path = read_text(job, log, frame.object);
        HostFrames found =
            symbols_find(symbols, path ? path : "[generated code]", frame.modified, frame.address);
        VEC_EACH (each, &found)
            *VEC_ADD(job, frames) = *each;
    }
}

SourceLine first_users_line(const HostFrames *frames)
{
    VEC_EACH (frame, frames) {
        if (source_is_users(frame->source))
            return frame->source;
    }
    return (SourceLine){0};
}

SourceLine read_python_line(Job *job, const LogHeader *log, EntryId id)
{
    HostFrames frames = {0};
    read_python_frames(job, log, id, &frames);
    return first_users_line(&frames);
}
