#include "report/collect/parts.h"

#include "report/collect/coverage.h"
#include "report/document/ranks.h"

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
    *part = (Part){rank, *reading,
                   (Report){whole->tool, whole->device, whole->gap_names, whole->checks_results,
                            whole->is_observed, .command = whole->command}};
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
    if (whole->is_early || !ranks_are_missing(&whole->ranks))
        return;
    bool has_siblings =
        own.starter || inner.starter == STARTER_TORCHRUN || inner.starter == STARTER_FRAMEWORK;
    *VEC_ADD(job, &whole->remarks) =
        has_siblings ? "the missing ranks are not on this machine, or never started; `warpsan "
                       "report` merges the reports of all machines"
                     : "the missing ranks were NOT CHECKED: they ran on other machines, or never "
                       "started. Put warpsan inside the job's launcher to check every rank";
    whole->lapses |= has_siblings ? 0 : LAPSE_MISSING_RANKS;
}

void parts_join(Parts *parts, Retell *retell)
{
    const Reading *reading = &parts->all.items[0]->reading;
    Job *job = reading->job;
    Report *whole = reading->report, own = *whole;
    if (parts->all.count == 1) {
        report_set_rank(job, whole, reading->settings->rank);
        whole->run = NULL;
        return;
    }
    Merger *merger = merger_open(job);
    if (own.kernels.count || own.findings.count || own.flow.count)
        merger_add(merger, &own, NULL);
    for (size_t i = 1; i < parts->all.count; i++) {
        Part *part = parts->all.items[i];
        Report *report = &part->report;
        report->is_cut_off = own.is_cut_off || part->has_killed_process;
        if (!report_checked_anything(report))
            *VEC_ADD(job, &report->remarks) = coverage_why_nothing(report);
        report->part_of = own.run;
        report_set_rank(job, report, part->rank);
        merger_add(merger, report, NULL);
        *VEC_ADD(job, &own.parts) = report;
    }
    *whole = merger_close(merger, retell);
    whole->lapses |= own.lapses;
    whole->is_early = own.is_early;
    whole->interruption = own.interruption;
    whole->timed_out = own.timed_out;
    whole->seconds = own.seconds;
    whole->run = own.run;
    whole->parts = own.parts;
    whole->ranks.is_for_all = !reading->settings->rank.starter;
    remark_on_missing(job, whole, reading->settings->rank, parts->all.items[1]->rank);
}
