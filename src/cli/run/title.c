#include "cli/run/title.h"

#include "report/render/terminal.h"

static unsigned shown_seconds;

void title_update(const char *tool, const Collector *collector, double seconds)
{
    unsigned whole = (unsigned)seconds;
    if (whole == shown_seconds)
        return;
    shown_seconds = whole;
    if (!progress_has_title())
        return;
    uint64_t launches = collector_launches(collector);
    progress_set_title("warpsan %s: %u:%02u:%02u, %lu launch%s", tool, whole / 3600,
                       whole / 60 % 60, whole % 60, launches, launches == 1 ? "" : "es");
}

void title_close(void)
{
    shown_seconds = 0;
    progress_restore_title();
}
