#include "report/collect/parts.h"

#include "report/document/merge/merge.h"

Parts parts_open(const Reading *reading)
{
    Parts parts = {0};
    Part *first = *VEC_ADD(reading->job, &parts.all) = NEW(reading->job, Part, 1);
    first->reading = *reading;
    return parts;
}

Part *parts_find(Parts *parts, JobRank rank)
{
    const Reading *reading = &parts->all.items[0]->reading;
    const Report *whole = reading->report;
    size_t at = parts->all.count;
    while (at > 1 && parts->all.items[at - 1]->rank.number > rank.number)
        at--;
    if (!rank.starter || (at > 1 && parts->all.items[at - 1]->rank.number == rank.number))
        return parts->all.items[rank.starter ? at - 1 : 0];
    Part *part = NEW(reading->job, Part, 1), **last = VEC_ADD(reading->job, &parts->all);
    *part = (Part){
        rank, *reading,
        (Report){whole->tool, whole->device, whole->gap_names, whole->is_observed, whole->command}};
    part->reading.report = &part->report;
    Part **place = &parts->all.items[at];
    memmove(place + 1, place, (size_t)(last - place) * sizeof(Part *));
    return *place = part;
}

/* Where launchers nest, the ranks are those of the innermost. */
static void add_idle_ranks(Parts *parts, const Roster *roster)
{
    uint32_t starter = STARTER_NONE + 1;
    while (starter < STARTER_COUNT && !roster->sizes[starter])
        starter++;
    VEC_EACH (part, &parts->all) {
        if (starter == STARTER_COUNT || ((*part)->rank.starter && (*part)->rank.starter < starter))
            return;
    }
    uint32_t size = MIN(roster->sizes[starter] - 1, MOST_RANKS);
    for (uint32_t number = 0; number < (size ? size : MOST_RANKS); number++)
        if (roster->has_started[starter][number])
            parts_find(parts, (JobRank){starter, number, size});
}

void parts_complete(Parts *parts)
{
    const Reading *reading = &parts->all.items[0]->reading;
    const Report *whole = reading->report;
    add_idle_ranks(parts, log_roster(reading->log));
    VEC_EACH (part, &parts->all) {
        Report *report = (*part)->reading.report;
        report->exit_code = whole->exit_code;
        report->signal = whole->signal;
        report->interruption = whole->interruption;
        report->was_stopped = whole->was_stopped;
        report->is_early = whole->is_early;
    }
}

/* torchrun and the frameworks start no rank on another machine, so the others have a warpsan of
 * their own. */
static void remark_on_missing(Job *job, Report *whole, JobRank own, JobRank inner)
{
    bool has_siblings =
        own.starter || inner.starter == STARTER_TORCHRUN || inner.starter == STARTER_FRAMEWORK;
    *VEC_ADD(job, &whole->remarks) =
        has_siblings ? "the missing ranks are not on this machine, or never started; `warpsan "
                       "report` merges the reports of all machines"
                     : "the missing ranks were NOT CHECKED: they ran on other machines, or never "
                       "started. Put warpsan inside the job's launcher to check every rank";
    whole->lapses |= has_siblings ? 0 : LAPSE_MISSING_RANKS;
}

/* Makes a finished report, and each of its findings, that of one rank. */
static void set_rank(Job *job, Report *report, JobRank rank)
{
    if (!rank.starter)
        return;
    Indices only = {job_copy(job, &rank.number, sizeof rank.number), 1, 1}, none = {0};
    report->ranks = (Ranks){rank.size, only, report->is_cut_off ? only : none,
                            report_checked_anything(report) ? none : only};
    FIELD_EACH (finding, report->fields, "findings") {
        field_set(finding, "rank", json_integer(rank.number));
        field_set(finding, "ranks", rank_list_json(&only));
    }
}

static void add_rank(Job *job, Report *whole, Part *part)
{
    Report *report = *VEC_ADD(job, &whole->parts) = &part->report;
    report->is_cut_off = whole->is_cut_off || part->has_killed_process;
    if (!report_checked_anything(report))
        *VEC_ADD(job, &report->remarks) = report_why_nothing(report);
    report->part_of = whole->run;
    set_rank(job, report, part->rank);
}

/* The launcher goes on with the whole's coverage and remarks, so those stay outside the document.
 */
static void merge_ranks(Job *job, Report *whole)
{
    Merger *merger = merger_open(job);
    if (whole->kernels.count || field_length(whole->fields, "findings"))
        merger_add(merger, report_document(job, whole), NULL);
    VEC_EACH (part, &whole->parts) {
        merger_add(merger, report_document(job, *part), NULL);
        kernels_add(job, &whole->kernels, &(*part)->kernels);
        whole->processes += (*part)->processes;
        whole->lapses |= (*part)->lapses;
        whole->is_cut_off |= (*part)->is_cut_off;
    }
    whole->fields = merger_close(merger);
    ranks_gather(job, &whole->ranks, whole->fields);
    whole->remarks.count = 0;
    FIELD_EACH (remark, whole->fields, "remarks")
        *VEC_ADD(job, &whole->remarks) = json_string_value(remark);
}

void parts_join(Parts *parts)
{
    const Reading *reading = &parts->all.items[0]->reading;
    Job *job = reading->job;
    Report *whole = reading->report;
    JobRank own = reading->settings->rank;
    if (parts->all.count == 1) {
        set_rank(job, whole, own);
        whole->run = NULL;
        return;
    }
    for (size_t i = 1; i < parts->all.count; i++)
        add_rank(job, whole, parts->all.items[i]);
    merge_ranks(job, whole);
    whole->ranks.is_for_all = !own.starter;
    if (!whole->is_early && ranks_missing(job, whole->fields).count)
        remark_on_missing(job, whole, own, parts->all.items[1]->rank);
}
