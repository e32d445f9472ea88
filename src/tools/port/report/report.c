#include "report/document/findings.h"
#include "report/document/tools.h"
#include "report/render/headline.h"
#include "tools/port/findings.h"

enum {
    LARGE_COPY = 1 << 20,
    LEAST_WASTE = 128 /* sectors */
};

/* A stride that costs less is only a note. */
#define LEAST_SECONDS 1e-6
#define LEAST_SHARE 0.01 /* of its kernel's time */

/* The finding's weight is a time, whose line stands before the remedy. */
static void word_cost(Job *job, json_t *finding, const char *basis)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    json_t *details = json_object_get(finding, "details");
    const char *first = json_string_value(json_array_get(details, 0));
    double seconds = field_number(finding, "weight"), time = seconds;
    size_t unit = 0;
    for (; time < 1 && unit + 1 < COUNT(units); unit++)
        time *= 1000;
    if (first && !strncmp(first, "cost: ", strlen("cost: ")))
        json_array_remove(details, 0);
    const char *text =
        job_format(job, "cost: about %.*f %s, %s", time < 10, time, units[unit], basis);
    json_array_insert_new(details, 0, json_string(text));
    field_set(finding, "estimated_seconds", json_real(seconds));
}

static void excuse(json_t *finding, const char *why)
{
    field_set(finding, "severity", json_string(severity_name(SEVERITY_NOTE)));
    field_set(finding, "note", json_string(why));
}

static void word_transfer(Job *job, json_t *finding)
{
    uint64_t bytes = field_count(finding, "bytes"), copies = field_count(finding, "count");
    field_set(finding, "operation",
              json_sprintf("%lu bytes in %lu %s had crossed before", bytes, copies,
                           copies == 1 ? "copy" : "copies"));
    word_cost(job, finding, "estimated from the sizes");
    if (copies == 1 && bytes < LARGE_COPY)
        excuse(finding, "it is one small copy");
}

static void word_stride(Job *job, json_t *finding)
{
    uint64_t touched = field_count(finding, "sectors_touched");
    uint64_t needed = field_count(finding, "sectors_needed");
    uint64_t instructions = field_count(finding, "instructions");
    double seconds = field_number(finding, "weight");
    field_set(finding, "operation",
              json_sprintf("warps touched %lu sectors where %lu would hold the data (%.1f times), "
                           "in accesses of %lu bytes%s",
                           touched, needed, (double)touched / (double)MAX(needed, 1),
                           field_count(finding, "access_size"),
                           instructions > 1 ? job_format(job, " by %lu instructions", instructions)
                                            : ""));
    word_cost(job, finding,
              field_equals(finding, "basis", "time")
                  ? "at most: its part of all the time that the kernel took here"
              : field_equals(finding, "basis", "cache")
                  ? "estimated at the cache's speed, since loads beside it use the extra sectors"
                  : "estimated as if no cache held the extra sectors");
    if (touched - needed < LEAST_WASTE || touched / 2 < needed)
        excuse(finding, "it wastes few sectors");
    else if (seconds < LEAST_SECONDS)
        excuse(finding, "it costs under a microsecond in all");
    else if (1e9 * seconds < LEAST_SHARE * field_number(finding, "kernel_nanoseconds"))
        excuse(finding, "it costs under 1% of its kernel's time");
}

static void word_headline(HeadlineDraft *draft)
{
    draft->outcome = (HeadlineRow){"cost", headline_detail(draft, "cost: ")};
    draft->remedy = field_text_or(draft->finding, "remedy", draft->remedy);
}

static const KindInfo kinds[] = {
    {"transfer", "NeedlessTransfer", "Data crosses between host and device again",
     "A copy moved bytes that had crossed before.", "Keep the data on the device between kernels.",
     SEVERITY_WARNING, .weight = "estimated_seconds", .launched = "copied", .sums = NAMES("bytes"),
     .word = word_transfer},
    {"stride", "UncoalescedAccess", "Accesses do not coalesce",
     "A warp's accesses touch more sectors of memory than its data needs.",
     "Let neighbouring threads use neighbouring elements.", SEVERITY_WARNING,
     .weight = "estimated_seconds",
     .sums = NAMES("sectors_touched", "sectors_needed", "kernel_nanoseconds"), .word = word_stride},
    {0},
};

const ToolReport port_report = {"port", kinds, .reader = &port_reader,
                                .word_headline = word_headline};
