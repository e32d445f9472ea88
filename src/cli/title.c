#include "cli/title.h"

#include "report/terminal.h"

static unsigned shown_seconds;

static uint64_t count_launches(const LogHeader *log)
{
    uint64_t launches = 0;
    for (EntryId id = log_next(log, 0); id; id = log_next(log, id)) {
        const ProcessEntry *process =
            log_entry(log, id, ENTRY_PROCESS, sizeof *process, &(size_t){0});
        launches += process ? process->launches : 0;
    }
    return launches;
}

void title_update(const char *tool, const LogHeader *log, double seconds)
{
    unsigned whole = (unsigned)seconds;
    if (whole == shown_seconds)
        return;
    shown_seconds = whole;
    if (!progress_has_title())
        return;
    uint64_t launches = count_launches(log);
    progress_set_title("warpsan %s: %u:%02u:%02u, %lu launch%s", tool, whole / 3600,
                       whole / 60 % 60, whole % 60, launches, launches == 1 ? "" : "es");
}

void title_close(void)
{
    shown_seconds = 0;
    progress_restore_title();
}
