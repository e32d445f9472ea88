#include "tools/fence/runs/series.h"

#include "cli/cli.h"
#include "report/collect/report.h"
#include "report/document/ranks.h"
#include "report/render/terminal.h"
#include "tools/fence/runs/repair.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#define REMARK(...) (*VEC_ADD(job, &report->remarks) = job_format(job, __VA_ARGS__))

static void count(Report *report, RunCounts *counts, const RunResult *run)
{
    counts->runs++;
    counts->endings[run->ending]++;
    if (!run->ending || report->exit_code)
        return;
    report->signal = run->ending == ENDED_BY_SIGNAL ? run->report.signal : 0;
    report->exit_code = run->ending <= ENDED_BY_SIGNAL ? run->report.exit_code : EXIT_FAILURE;
}

static void add_remark(Job *job, Report *report, const char *text)
{
    VEC_EACH (known, &report->remarks) {
        if (!strcmp(*known, text))
            return;
    }
    REMARK("%s", text);
}

static void take_stressed(Job *job, Report *report, Series *series, const RunResult *run)
{
    count(report, &series->stressed, run);
    kernels_add(job, &report->kernels, &run->report.kernels);
    report->lapses |= run->report.lapses;
    const Ranks *ranks = &run->report.ranks;
    report->ranks.size = MAX(report->ranks.size, ranks->size);
    report->ranks.is_for_all = ranks->is_for_all;
    VEC_EACH (rank, &ranks->reported)
        *VEC_ADD(job, &report->ranks.reported) = *rank;
    rank_list_settle(&report->ranks.reported);
    /* How a run ended is counted, and what was checked is judged over all runs. */
    VEC_EACH (remark, &run->report.remarks) {
        if (!run->report.signal && !strstr(*remark, "NOTHING WAS CHECKED"))
            add_remark(job, report, *remark);
    }
    series->launches += run->perturbed.launches;
    series->stressed_launches +=
        run->perturbed.totals.stressed_bouts + run->perturbed.totals.inner_bouts;
    series->self_stressed_launches += run->perturbed.totals.inner_bouts;
    if (run->perturbed.pattern.spread) {
        series->pattern = run->perturbed.pattern;
        series->is_tuned = run->perturbed.is_tuned;
    }
}

static void run_series(Job *job, Rerunner *rerunner, const Options *options, Report *report,
                       Series *series)
{
    unsigned runs = (unsigned)rerunner->options->runs;
    unsigned tolerated =
        options->settings.exit_on_first_error ? options->settings.tolerated_errors : runs;
    for (unsigned i = 0; i < runs && failed_runs(&series->stressed) <= tolerated; i++) {
        RunResult run;
        if (!rerun(job, rerunner, &(RunOrder){RUN_PLAIN}, &run))
            return;
        count(report, &series->plain, &run);
        if (!rerun(job, rerunner, &(RunOrder){RUN_STRESSED}, &run))
            return;
        if (run.ending && !failed_runs(&series->stressed))
            rerunner->failed_seed = run.seed;
        take_stressed(job, report, series, &run);
        progress_say("run %u of %u: %u failed without stress, %u with", i + 1, runs,
                     failed_runs(&series->plain), failed_runs(&series->stressed));
        if (!report->kernels.count)
            return;
    }
}

/* By their rates, since an interruption can leave one more run without stress. */
static void compare_failures(Job *job, const Series *series, Finding *finding)
{
    const RunCounts *plain = &series->plain, *stressed = &series->stressed;
    uint64_t without = (uint64_t)failed_runs(plain) * stressed->runs;
    uint64_t with = (uint64_t)failed_runs(stressed) * plain->runs;
    finding->title = with > without ? "runs fail under stress" : "runs fail";
    finding->operation =
        job_format(job, "%u of %u runs failed with stress and %u of %u without, so %s",
                   failed_runs(stressed), stressed->runs, failed_runs(plain), plain->runs,
                   with > without && series->delays ? "a fence, a barrier or a wait may be missing"
                   : with > without                 ? "a fence may be missing"
                   : with == without
                       ? "the cause need not be a fence"
                       : "they failed less often under stress, and the cause need not be a fence");
}

static void add_failure(Job *job, Report *report, const Series *series, uint64_t seed)
{
    unsigned plain = failed_runs(&series->plain), stressed = failed_runs(&series->stressed);
    Finding finding = {"race",
                       .kernel = report->kernels.count == 1 ? report->kernels.items->name : "",
                       .count = plain + stressed, .count_is_exact = true};
    compare_failures(job, series, &finding);
    if (stressed)
        *VEC_ADD(job, &finding.details) =
            (Detail){"seed", job_format(job, "%" PRIu64, seed),
                     job_format(job, "the first to fail under stress had --seed %" PRIu64, seed)};
    if (stressed && !series->repair.outcome)
        *VEC_ADD(job, &finding.details) =
            (Detail){.text = "--repair searches for the lines that need a fence"};
    if (stressed > plain && series->delays)
        *VEC_ADD(job, &finding.details) =
            (Detail){.text = "if runs pass with --delay none, look for a missing barrier or wait"};
    *VEC_ADD(job, &report->findings) = finding;
}

static void explain(Job *job, Report *report, const Series *series)
{
    if (!report_checked_anything(report))
        REMARK("%s", series->stressed.runs ? report_why_nothing(report)
                                           : "NOTHING WAS CHECKED: no run under stress ended");
    else if (series->stress != STRESS_NONE && !series->stressed_launches)
        REMARK("NOTHING WAS STRESSED: no launch left room for the stress, or it could not start");
    else if (series->stress != STRESS_NONE && series->stressed_launches < series->launches)
        REMARK("%" PRIu64 " of %" PRIu64 " launches began without stress: they left it no room, "
               "it came late, or the program ended first",
               series->launches - series->stressed_launches, series->launches);
    if (series->self_stressed_launches)
        REMARK("%" PRIu64 " of %" PRIu64 " launches left the stress no room, so their own warps "
               "made it, and only while they were delayed",
               series->self_stressed_launches, series->launches);
    if (series->stress != STRESS_NONE && !series->stressed_launches)
        report->lapses |= LAPSE_NO_STRESS;
    if (!report->findings.count && !lapses_stated(report_document(job, report)))
        REMARK("runs that pass are evidence, and no proof that no fence is missing");
}

int fence_run(Job *job, const Options *options, const RunRequest *request, Report *report)
{
    const Perturbation *perturbation = &fence_settings(&request->settings)->perturbation;
    Series *series = NEW(job, Series, 1);
    *series = (Series){perturbation->seed, perturbation->stress, .permutes = perturbation->permutes,
                       .delays = perturbation->delays};
    *report = (Report){"fence", "gpu", .command = request->command};
    fprintf(stderr, "warpsan: seed %" PRIu64 "\n", series->seed);
    Rerunner *rerunner = rerunner_open(job, request);
    run_series(job, rerunner, options, report, series);
    if (rerunner->options->repair && !rerunner->interruption && !rerunner->error)
        repair(job, rerunner, report, series);
    rerunner_close(rerunner);
    if (report->exit_code && report->kernels.count && !report->findings.count)
        add_failure(job, report, series, rerunner->failed_seed);
    if (rerunner->interruption) {
        report->signal = rerunner->interruption;
        report->exit_code = 128 + report->signal;
        report->is_cut_off = true;
        REMARK("signal %d (%s) ended the runs early", report->signal, strsignal(report->signal));
    }
    explain(job, report, series);
    report_set(job, report, "series", series_json(series));
    return rerunner->error;
}
