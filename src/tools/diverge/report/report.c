#include "report/render/headline.h"
#include "tools/diverge/findings.h"
#include "tools/diverge/report/branches.h"

/* An older report does not have the kernel's cycles, and its first share then stays. */
static void word(Job *job, json_t *finding)
{
    if (!field_is_given(finding, "kernel_cycles"))
        return;
    uint64_t executions = field_count(finding, "executions"),
             branches = field_count(finding, "branches");
    uint64_t overhead = field_count(finding, "overhead"), work = field_count(finding, "serialised");
    uint64_t cycles = field_count(finding, "kernel_cycles");
    double share = cycles ? MIN((double)(overhead + work) / (double)cycles, 1) : 0;
    double lanes = executions ? (double)field_count(finding, "lanes") / (double)executions : 0;
    field_set(finding, "active_lanes", json_real(lanes));
    field_set(finding, "share", json_real(share));
    field_set(
        finding, "operation",
        json_sprintf("split the warp in %lu of %lu execution%s%s, with %.1f lanes active",
                     field_count(finding, "divergent"), executions, executions == 1 ? "" : "s",
                     branches > 1 ? job_format(job, " of %lu branches", branches) : "", lanes));
    const char *cost = job_format(job,
                                  "costs about %lu cycles, %.1f%% of the kernel's: %lu for "
                                  "splitting, %lu for serialised work",
                                  overhead + work, 100 * share, overhead, work);
    field_set(finding, "details", json_pack("[s]", cost));
}

static void word_headline(HeadlineDraft *draft)
{
    draft->outcome = (HeadlineRow){"cost", headline_detail(draft, "costs ")};
}

static const KindInfo kinds[] = {
    {"divergence", "DivergentBranch", "A branch splits warps",
     "The lanes of a warp disagree at a branch, so the warp runs each side in turn.",
     "Group the items so that neighbouring threads take one side, or move common work out of the "
     "sides.",
     SEVERITY_WARNING, "divergent branch", .weight = "cost",
     .sums = NAMES("executions", "divergent", "lanes", "cost", "overhead", "serialised",
                   "kernel_cycles"),
     .word = word},
    {0},
};

const ToolReport diverge_report = {"diverge",
                                   kinds,
                                   NAMES("branches within a warp's collective operation"),
                                   .reader = &diverge_reader,
                                   .sections =
                                       (const ReportSection *const[]){&branches_section, NULL},
                                   .word_headline = word_headline};
