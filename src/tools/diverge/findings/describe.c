#include "tools/diverge/findings/describe.h"

#include "tools/diverge/findings/branches.h"

/* Of its kernel's cycles; a line that costs less is only a note. */
#define WARNING_SHARE 0.01

/* The branches of one line, or one branch that has none. */
typedef struct {
    Finding finding;
    const Branch *costliest;
    BranchCounts counts;
    size_t branches;
    bool is_avoidable;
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
                     .symbol = branch->symbol,
                     .device_stack = branch->device_stack,
                     .source = branch->call.source.file ? branch->call.source : branch->source,
                     .call = branch->call};
}

static double kernel_cycles(const Branches *branches, const char *kernel)
{
    double cycles = 0;
    VEC_EACH (workload, &branches->workloads)
        cycles += strcmp(workload->kernel, kernel) ? 0 : workload->cycles;
    return cycles;
}

static Finding describe(Job *job, const Line *line, double cycles)
{
    const BranchCounts *counts = &line->counts;
    Finding finding = finding_at(line->costliest);
    finding.cost = branch_cost(counts);
    finding.count = counts->divergent;
    finding.count_is_exact = line->finding.count_is_exact;
    const Figure figures[] = {
        {"executions", counts->executions},
        {"divergent", counts->divergent},
        {"lanes", counts->lanes},
        {"cost", whole_cycles(finding.cost)},
        {"overhead", whole_cycles(counts->overhead)},
        {"serialised", whole_cycles(counts->serialised)},
        {"kernel_cycles", whole_cycles(cycles)},
        {"branches", line->branches},
    };
    for (size_t i = 0; i < COUNT(figures); i++)
        *VEC_ADD(job, &finding.figures) = figures[i];
    if (!line->is_avoidable) {
        finding.severity = SEVERITY_NOTE;
        finding.excuse = "it elects one thread to feed an asynchronous pipeline";
    } else if (!whole_cycles(cycles) ||
               finding.cost / (double)whole_cycles(cycles) < WARNING_SHARE) {
        finding.severity = SEVERITY_NOTE;
        finding.excuse = "it costs under 1% of its kernel's cycles";
    }
    return finding;
}

static void describe_kernel(const Reading *reading, const Branch *first, const Branch *end)
{
    Job *job = reading->job;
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
            line->is_avoidable |= branch->is_avoidable;
            line->branches++;
        }
    }
    double cycles = kernel_cycles(branches_of(reading), first->kernel);
    VEC_EACH (line, &lines)
        *VEC_ADD(job, &reading->report->findings) = describe(job, line, cycles);
}

void describe_branches(const Reading *reading)
{
    branches_conclude(reading);
    const Branch *branches = branches_of(reading)->all.items;
    size_t count = branches_of(reading)->all.count;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !strcmp(branches[end].kernel, branches[first].kernel);)
            end++;
        describe_kernel(reading, &branches[first], &branches[end]);
    }
}
