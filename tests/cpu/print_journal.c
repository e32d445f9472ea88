/* Usage, under warpsan: print-journal PROGRAM [ARGS]. Runs the program, then prints what is left in
   the ring of each process's journal, as a line of JSON a note. */
#include "record/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_launch(const LogHeader *log, const Note *note)
{
    static const char *const states[] = {"checked", "unchecked", "skipped"};
    const KernelEntry *kernel =
        log_entry(log, note->kernel, ENTRY_KERNEL, sizeof *kernel, &(size_t){0});
    printf("\"kernel\": \"%s\", \"state\": \"%s\", \"pointers\": [", kernel->name,
           states[note->state]);
    for (uint32_t i = 0; i < note->pointer_count; i++)
        printf("%s%" PRIu64, i ? ", " : "", note->pointers[i]);
    puts("]}");
}

static void print_journal(const LogHeader *log, const Journal *journal)
{
    static const char *const kinds[] = {"launch", "more", "allocate", "free",     "from_host",
                                        "fill",   "copy", "to_host",  "question", "census"};
    for (uint64_t sequence = 1; sequence <= journal->claimed; sequence++) {
        const Note *note = &journal->notes[journal_slot(sequence)];
        if (note->sequence != sequence)
            continue;
        printf("{\"kind\": \"%s\", \"launch\": %" PRIu64 ", ", kinds[note->kind], note->launch);
        if (note->kind == NOTE_LAUNCH || note->kind == NOTE_MORE_POINTERS)
            print_launch(log, note);
        else
            printf("\"address\": %" PRIu64 ", \"size\": %" PRIu64 ", \"detail\": %" PRIu64 "}\n",
                   note->address, note->size, note->source);
    }
}

int main(int argc, char **argv)
{
    const char *path = getenv(LOG_VARIABLE);
    pid_t child;
    int status;
    if (argc < 2 || !path || posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ) ||
        waitpid(child, &status, 0) != child)
        return 90;
    const LogHeader *log = mmap(NULL, LOG_SIZE, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    if (log == MAP_FAILED)
        return 90;
    for (EntryId id = log_next(log, 0); id; id = log_next(log, id)) {
        const ProcessEntry *process =
            log_entry(log, id, ENTRY_PROCESS, sizeof *process, &(size_t){0});
        if (process)
            print_journal(log, &process->journal);
    }
    return status != 0;
}
