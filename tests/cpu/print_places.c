/* Usage, under warpsan: print-places FILE PROGRAM [ARGS]. Runs the program, then describes the
   place of each launch and copy that is left in the journals, as a list in the JSON file. */
#include "report/collect/source/stacks.h"

#include <fcntl.h>
#include <jansson.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static json_t *line_json(SourceLine source)
{
    return source.file ? json_pack("[si]", source.file, source.line) : json_null();
}

static json_t *note_json(Stacks *stacks, const LogHeader *log, const Note *note)
{
    static const char *const phases[] = {"", "forward", "backward", "optimizer"};
    const KernelEntry *entry = note->kind == NOTE_LAUNCH
                                   ? log_entry(log, note->kernel, ENTRY_KERNEL, 0, &(size_t){0})
                                   : NULL;
    const char *kernel = entry ? entry->name : "";
    HostCall call = stacks_describe(stacks, note->place, kernel, (SourceLine){0});
    json_t *frames = json_array();
    VEC_EACH (frame, &call.stack)
        json_array_append_new(frames, json_pack("{ss?ss?so}", "function", frame->function, "object",
                                                frame->object, "source", line_json(frame->source)));
    return json_pack("{sssisssIsososs?so}", "kernel", kernel, "entry", note->place.stack, "phase",
                     phases[note->place.phase], "step", (json_int_t)call.step, "source",
                     line_json(call.source), "forward", line_json(call.forward), "module",
                     call.module, "stack", frames);
}

int main(int argc, char **argv)
{
    const char *path = getenv(LOG_VARIABLE);
    pid_t child;
    int status;
    if (argc < 3 || !path || posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) ||
        waitpid(child, &status, 0) != child)
        return 90;
    const LogHeader *log = mmap(NULL, LOG_SIZE, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    if (log == MAP_FAILED)
        return 90;
    Job job = {0};
    Stacks *stacks = stacks_open(&job, log);
    json_t *notes = json_array();
    for (EntryId id = log_next(log, 0); id; id = log_next(log, id)) {
        const ProcessEntry *process =
            log_entry(log, id, ENTRY_PROCESS, sizeof *process, &(size_t){0});
        for (uint64_t sequence = 1; process && sequence <= process->journal.claimed; sequence++) {
            const Note *note = &process->journal.notes[journal_slot(sequence)];
            if (note->sequence == sequence &&
                (note->kind == NOTE_LAUNCH || note->kind == NOTE_FROM_HOST))
                json_array_append_new(notes, note_json(stacks, log, note));
        }
    }
    bool failed = json_dump_file(notes, argv[1], 0) || status;
    json_decref(notes);
    stacks_close(stacks);
    job_release(&job);
    return failed;
}
