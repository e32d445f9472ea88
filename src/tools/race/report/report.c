#include "report/collect/reader.h"
#include "tools/race/race.h"
#include "tools/race/report/dialects.h"
#include "tools/race/report/shares.h"
#include "tools/race_words.h"

typedef struct {
    const Reading *reading;
    VEC(const ShareEntry *) shares;
} Process;

static void *open_process(const Reading *reading, uint32_t pid)
{
    (void)pid;
    Process *process = NEW(reading->scratch, Process, 1);
    process->reading = reading;
    return process;
}

static void take_entry(void *argument, Entry *entry, size_t size)
{
    Process *process = argument;
    if (size >= sizeof(ShareEntry))
        *VEC_ADD(process->reading->scratch, &process->shares) = (const ShareEntry *)entry;
}

static json_t *share_json(const Reading *reading, const ShareEntry *share)
{
    const char *symbol = kernel_symbol(reading->scratch, reading->log, share->kernel);
    return json_pack("{so so so so so so}", "kernel",
                     json_of_bytes(symbol ? demangle(reading->scratch, symbol) : ""), "launches",
                     json_of_count(share->launches), "traced_launches",
                     json_of_count(share->traced_launches), "blocks", json_of_count(share->blocks),
                     "begun_blocks", json_of_count(share->begun_blocks), "whole_blocks",
                     json_of_count(share->whole_blocks));
}

/* A kernel counts once, however many images and processes hold it. */
static void close_process(void *argument, bool has_finished)
{
    (void)has_finished;
    const Process *process = argument;
    const Reading *reading = process->reading;
    VEC_EACH (share, &process->shares) {
        json_t *list = report_list(reading->job, reading->report, "traced");
        json_t *added = share_json(reading, *share);
        size_t at = 0;
        while (at < json_array_size(list) &&
               !field_equals(json_array_get(list, at), "kernel", field_text(added, "kernel")))
            at++;
        if (at < json_array_size(list))
            shares_section.add(json_array_get(list, at), added);
        else
            json_array_append(list, added);
        json_decref(added);
    }
}

static const Reader reader = {open_process, .close = close_process, .take_entry = take_entry};

static const KindInfo kinds[] = {
    {"race", "Race", "Accesses are not ordered",
     "Threads share data without the fence or barrier that orders their accesses.",
     "Put a fence of the right scope between the data and its flag, or a barrier between the "
     "accesses."},
    {0},
};

const ToolReport race_report = {
    "race",
    kinds,
    NAMES("textures, surfaces and multicast loads", "tensor copies of rare layouts, such as im2col",
          "unknown asynchronous instructions, and all that a block does after one"),
    .samples = true,
    .reader = &reader,
    .sections = (const ReportSection *const[]){&shares_section, NULL},
    .reword_finding = dialect_reword,
    .word_headline = word_race};
