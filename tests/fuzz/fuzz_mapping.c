/* The shared mapping, through the launcher's reader for the tool that its header names, and then
   through every renderer.

   The mapping is sparse, so the input is a list of writes to it: a 32-bit offset, a 16-bit length,
   and the bytes. A write of no bytes lets the launcher poll, as it does while the program runs. */
#include "cli/run/remarks.h"
#include "fuzz.h"
#include "render.h"
#include "tools.h"
#include "tools/fp/settings.h"
#include "tools/hang/settings.h"

#include <sys/mman.h>

enum {
    WRITE_HEADER = 6,
    MOST_POLLS = 8
};

static LogHeader *empty_log(void)
{
    static LogHeader *log;
    if (!log)
        log = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    FUZZ_ASSERT(log != MAP_FAILED && !madvise(log, LOG_SIZE, MADV_DONTNEED));
    return log;
}

/* Does the writes up to the next poll. False if the input ends first. */
static bool write_some(LogHeader *log, Bytes *rest)
{
    while (rest->size >= WRITE_HEADER) {
        size_t offset = load_le(rest->data, 4), stated = load_le(rest->data + 4, 2);
        size_t size = MIN(stated, rest->size - WRITE_HEADER);
        memcpy((uint8_t *)log + offset, rest->data + WRITE_HEADER, MIN(size, LOG_SIZE - offset));
        memset(&log->view, 0, sizeof log->view); /* the launcher's is private */
        *rest = (Bytes){rest->data + WRITE_HEADER + size, rest->size - WRITE_HEADER - size};
        if (!stated)
            return true;
    }
    return false;
}

/* The launcher has settings of its own, which are always valid. */
static Settings settings_like(const Tool *tool, const Settings *given)
{
#define FLAG(from, name) .name = *(const uint8_t *)&(from)->name & 1
    Settings settings = {.tolerated_errors = given->tolerated_errors % 4,
                         FLAG(given, backtrace),
                         FLAG(given, observes),
                         FLAG(given, counts),
                         FLAG(given, waits_for_errors),
                         FLAG(given, exit_on_first_error),
                         FLAG(given, start_on_signal)};
    const FpSettings *fp = fp_settings(given);
    if (tool == main_tool)
        *(FpSettings *)settings.own =
            (FpSettings){fp->kinds & (DEFAULT_KINDS | KIND_SUBNORMAL), FLAG(fp, screen),
                         FLAG(fp, flow), FLAG(fp, histogram), FLAG(fp, poison)};
    if (!strcmp(tool->name, "hang"))
        ((HangSettings *)settings.own)->timeout = hang_settings(given)->timeout % INT32_MAX;
    return settings;
#undef FLAG
}

void fuzz(Job *job, Bytes input)
{
    LogHeader *log = empty_log();
    write_some(log, &input);
    const Tool *tool = tool_numbered(log->tool);
    Settings settings = settings_like(tool, &log->settings);
    Report report = {.tool = tool->name,
                     .device = "cpu",
                     .is_observed = settings.observes,
                     .command = (char *const[]){"./app", NULL}};
    Collector *collector =
        collector_open((Reading){job, .settings = &settings, .report = &report}, log,
                       report.is_observed ? NULL : tool_report(tool->name)->reader);
    for (unsigned polls = 0; write_some(log, &input) && polls < MOST_POLLS; polls++) {
        collector_poll(collector);
        collector_has_news(collector);
        collector_idle_time(collector);
    }
    collector_close(collector);
    remark_on_settings(job, &report, tool, &settings, log, collector_summaries(collector));
    remark_on_ending(job, &report, &settings);
    render_all(job, report_document(job, &report));
}
