#include "tools/diverge/findings/describe.h"

#include "tools/diverge/report/branches.h"

#include <inttypes.h>

/* Of its kernel's cycles; a line that costs less is only a note. */
#define WARNING_SHARE 0.01

/* The branches of one line, or one branch that has none. */
typedef struct {
    Finding finding;
    const Branch *costliest;
    BranchCounts counts;
    size_t branches;
} Line;

static Finding finding_at(const Branch *branch)
{
    return (Finding){"divergence",
                     "divergent branch",
                     .severity = SEVERITY_WARNING,
                     .kernel = branch->kernel,
                     .pid = branch->pid,
                     .launch = branch->launch,
                     .offset = branch->offset,
                     .instruction = branch->instruction,
                     .sass = branch->sass,
                     .source = branch->call.source.file ? branch->call.source : branch->source,
                     .call = branch->call};
}

static double kernel_cycles(const Report *report, const char *kernel)
{
    double cycles = 0;
    VEC_EACH (workload, &report->workloads)
        cycles += strcmp(workload->kernel, kernel) ? 0 : workload->cycles;
    return cycles;
}

static uint64_t figure(Job *job, Finding *finding, const char *name)
{
    return finding_figure(job, finding, name)->count;
}

/* Gives the share of the kernel's cycles. */
static double explain(Job *job, Finding *finding)
{
    BranchCounts counts = {figure(job, finding, "executions"), figure(job, finding, "divergent"),
                           figure(job, finding, "lanes")};
    uint64_t overhead = figure(job, finding, "overhead"), work = figure(job, finding, "serialised");
    uint64_t cycles = figure(job, finding, "kernel_cycles");
    uint64_t branches = figure(job, finding, "branches");
    double share = cycles ? MIN((double)(overhead + work) / (double)cycles, 1) : 0;
    finding_figure(job, finding, "active_lanes")->real = branch_active_lanes(&counts);
    finding_figure(job, finding, "share")->real = share;
    finding->operation = job_format(
        job, "split the warp in %" PRIu64 " of %" PRIu64 " execution%s%s, with %.1f lanes active",
        counts.divergent, counts.executions, counts.executions == 1 ? "" : "s",
        branches > 1 ? job_format(job, " of %" PRIu64 " branches", branches) : "",
        branch_active_lanes(&counts));
    finding->details.count = 0;
    *VEC_ADD(job, &finding->details) = (Detail){
        .text = job_format(job,
                           "costs about %" PRIu64 " cycles, %.1f%% of the kernel's: %" PRIu64
                           " for splitting, %" PRIu64 " for serialised work",
                           overhead + work, 100 * share, overhead, work)};
    return share;
}

/* An older report does not have the kernel's cycles, and its first share then stays. */
void describe_again(Job *job, Finding *finding)
{
    if (figure(job, finding, "kernel_cycles"))
        explain(job, finding);
}

static Finding describe(Job *job, const Line *line, double cycles)
{
    const BranchCounts *counts = &line->counts;
    Finding finding = finding_at(line->costliest);
    finding.cost = branch_cost(counts);
    finding.count = counts->divergent;
    finding.count_is_exact = line->finding.count_is_exact;
    const Figure figures[] = {
        {"executions", counts->executions, .adds = true},
        {"divergent", counts->divergent, .adds = true},
        {"lanes", counts->lanes, .adds = true},
        {"cost", whole_cycles(finding.cost), .adds = true},
        {"overhead", whole_cycles(counts->overhead), .adds = true},
        {"serialised", whole_cycles(counts->serialised), .adds = true},
        {"kernel_cycles", whole_cycles(cycles), .adds = true},
        {"branches", line->branches},
    };
    for (size_t i = 0; i < COUNT(figures); i++)
        *VEC_ADD(job, &finding.figures) = figures[i];
    if (explain(job, &finding) < WARNING_SHARE) {
        finding.severity = SEVERITY_NOTE;
        finding.excuse = "it costs under 1% of its kernel's cycles";
    }
    return finding;
}

static void describe_kernel(Job *job, Report *report, const Branch *first, const Branch *end)
{
    VEC(Line) lines = {0};
    /* The divergent branches make the lines, and the others then add to them. */
    for (int adds = 0; adds <= 1; adds++) {
        for (const Branch *branch = first; branch < end; branch++) {
            if (adds == (branch->counts.divergent != 0))
                continue;
            Finding place = finding_at(branch);
            size_t at = 0;
            while (at < lines.count && !findings_share_place(&lines.items[at].finding, &place))
                at++;
            place.count_is_exact = true;
            if (at == lines.count && adds)
                continue;
            if (at == lines.count)
                *VEC_ADD(job, &lines) = (Line){place, branch};
            Line *line = &lines.items[at];
            if (branch_cost(&branch->counts) > branch_cost(&line->costliest->counts))
                line->costliest = branch;
            branch_counts_add(&line->counts, &branch->counts);
            line->finding.count_is_exact &= branch->is_exact;
            line->branches++;
        }
    }
    double cycles = kernel_cycles(report, first->kernel);
    VEC_EACH (line, &lines)
        *VEC_ADD(job, &report->findings) = describe(job, line, cycles);
}

void describe_branches(const Reading *reading)
{
    Report *report = reading->report;
    report->lists_branches = true;
    report_merge_branches(report);
    const Branch *branches = report->branches.items;
    for (size_t first = 0, end; first < report->branches.count; first = end) {
        for (end = first + 1;
             end < report->branches.count && !strcmp(branches[end].kernel, branches[first].kernel);)
            end++;
        describe_kernel(reading->job, report, &branches[first], &branches[end]);
    }
}
