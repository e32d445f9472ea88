#include "report/document/ranks.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

enum {
    RANGES_NAMED = 32
};

void report_set_rank(Job *job, Report *report, JobRank rank)
{
    if (!rank.starter)
        return;
    Indices only = {job_copy(job, &rank.number, sizeof rank.number), 1, 1}, none = {0};
    report->ranks = (Ranks){rank.size, only, report->is_cut_off ? only : none,
                            report_checked_anything(report) ? none : only};
    VEC_EACH (finding, &report->findings) {
        finding->ranks = only;
        finding->rank = rank.number;
    }
}

static int by_number(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void rank_list_settle(Indices *list)
{
    size_t kept = 0;
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_number);
    VEC_EACH (rank, list) {
        if (!kept || list->items[kept - 1] != *rank)
            list->items[kept++] = *rank;
    }
    list->count = kept;
}

void rank_list_write(FILE *out, const Indices *list)
{
    fputs(list->count == 1 ? "rank" : "ranks", out);
    size_t first = 0;
    for (unsigned ranges = 0; first < list->count && ranges < RANGES_NAMED; ranges++) {
        size_t last = first;
        while (last + 1 < list->count && list->items[last + 1] == list->items[last] + 1)
            last++;
        fprintf(out, "%s %u", first ? "," : "", list->items[first]);
        if (last > first)
            fprintf(out, "-%u", list->items[last]);
        first = last + 1;
    }
    if (first < list->count)
        fprintf(out, " and %zu more", list->count - first);
}

const char *rank_list_text(Job *job, const Indices *list)
{
    char text[RANGES_NAMED * sizeof ", 131071-131071" + 64] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    if (!out)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    rank_list_write(out, list);
    fclose(out);
    return job_format(job, "%s", text);
}

json_t *rank_list_json(const Indices *list)
{
    json_t *array = json_array();
    VEC_EACH (rank, list)
        json_array_append_new(array, json_integer(*rank));
    return array;
}

bool finding_was_received(const Report *report, const Finding *finding)
{
    return finding->came_from.what ||
           (finding->cause && report->findings.items[finding->cause - 1].came_from.what);
}

static Indices missing_ranks(Job *job, const Ranks *ranks)
{
    Indices missing = {0};
    const Indices *reported = &ranks->reported;
    uint32_t size = reported->count ? MAX(ranks->size, reported->items[reported->count - 1]) : 0;
    for (uint32_t rank = 0, next = 0; rank < size; rank++) {
        if (next < reported->count && reported->items[next] == rank)
            next++;
        else
            *VEC_ADD(job, &missing) = rank;
    }
    return missing;
}

bool ranks_are_missing(const Ranks *ranks)
{
    Job job = {0};
    size_t missing = missing_ranks(&job, ranks).count;
    job_release(&job);
    return missing;
}

bool ranks_have_gaps(const Ranks *ranks)
{
    return ranks->cut_off.count || ranks->unchecked.count || ranks_are_missing(ranks);
}

typedef struct {
    const Finding *first; /* birth */
    Indices born;         /* that one's rank, and then the others rising */
    Indices received;
} Origins;

/* A NaN that leaves its rank has reached memory, so only errors count as its birth. */
static Origins find_origins(Job *job, const Report *report)
{
    enum {
        NEITHER,
        RECEIVED,
        BORN
    };
    Origins origins = {0};
    const Indices *reported = &report->ranks.reported;
    uint8_t *roles = NEW(job, uint8_t, MOST_RANKS);
    VEC_EACH (finding, &report->findings) {
        if (strcmp(finding->kind, "nan") != 0 || finding->severity == SEVERITY_NOTE)
            continue;
        uint8_t role = finding_was_received(report, finding) ? RECEIVED
                       : finding->severity == SEVERITY_ERROR ? BORN
                                                             : NEITHER;
        if (role == BORN && finding->ranks.count && !origins.first) {
            origins.first = finding;
            *VEC_ADD(job, &origins.born) = finding->rank;
        }
        VEC_EACH (rank, &finding->ranks)
            roles[*rank] = MAX(roles[*rank], role);
    }
    VEC_EACH (rank, reported) {
        if (roles[*rank] == RECEIVED)
            *VEC_ADD(job, &origins.received) = *rank;
        else if (roles[*rank] == BORN && origins.first && *rank != origins.first->rank)
            *VEC_ADD(job, &origins.born) = *rank;
    }
    return origins;
}

void ranks_write_origins(FILE *out, const Report *report)
{
    if (report->ranks.reported.count < 2)
        return;
    Job job = {0};
    Origins origins = find_origins(&job, report);
    const Finding *first = origins.first;
    if (first) {
        fprintf(out, "a NaN was first born in rank %u, ", first->rank);
        if (first->call.step)
            fprintf(out, "step %" PRIu64 ", ", first->call.step);
        fprintf(out, "launch %" PRIu64 "\n", first->launch);
    } else if (origins.received.count) {
        fputs("a NaN was born in none of the ranks in this report\n", out);
    }
    if (origins.born.count > 1)
        fprintf(out, "  also born in: %s\n",
                rank_list_text(&job, &(Indices){origins.born.items + 1, origins.born.count - 1}));
    if (origins.received.count)
        fprintf(out, "  only received by: %s\n", rank_list_text(&job, &origins.received));
    fputs(first || origins.received.count ? "\n" : "", out);
    job_release(&job);
}

void ranks_write_coverage(FILE *out, const Ranks *ranks)
{
    if (!ranks->reported.count)
        return;
    Job job = {0};
    Indices missing = missing_ranks(&job, ranks);
    if (ranks->reported.count == 1)
        fprintf(out, "ranks: this report holds rank %u", ranks->reported.items[0]);
    else
        fprintf(out, "ranks: this report holds %zu", ranks->reported.count);
    if (ranks->size)
        fprintf(out, " of %u\n", ranks->size);
    else
        fputs(", in a job of unknown size\n", out);
    if (missing.count)
        fprintf(out, "  missing from it: %s\n", rank_list_text(&job, &missing));
    if (ranks->cut_off.count)
        fprintf(out, "  cut off: %s\n", rank_list_text(&job, &ranks->cut_off));
    job_release(&job);
}

/* The missing ranks stand only in a report that is meant for all: in each rank's own, their number
   would grow with the square of the job. */
void ranks_add_to_json(const Report *report, json_t *root)
{
    const Ranks *ranks = &report->ranks;
    if (!ranks->reported.count)
        return;
    Job job = {0};
    Origins origins = find_origins(&job, report);
    Indices missing = ranks->is_for_all ? missing_ranks(&job, ranks) : (Indices){0};
    /* clang-format off */
    json_object_set_new(root, "ranks", json_pack("{so so so so so so so}",
        "size", ranks->size ? json_integer(ranks->size) : json_null(),
        "reported", rank_list_json(&ranks->reported),
        "missing", ranks->is_for_all ? rank_list_json(&missing) : json_null(),
        "cut_off", rank_list_json(&ranks->cut_off), "unchecked", rank_list_json(&ranks->unchecked),
        "born", rank_list_json(&origins.born), "received", rank_list_json(&origins.received)));
    /* clang-format on */
    if (report->run)
        json_object_set_new(root, "run", json_string(report->run));
    if (report->part_of)
        json_object_set_new(root, "part_of", json_string(report->part_of));
    job_release(&job);
}
