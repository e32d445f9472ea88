/* From each kernel's counters to the report's branches. */
#include "base/tree.h"
#include "tools/diverge/findings.h"
#include "tools/diverge/findings/branches.h"
#include "tools/diverge/findings/describe.h"
#include "tools/diverge/findings/serialised.h"

typedef struct {
    EntryId kernel;
    uint64_t launch;
    HostPlace place;
} FirstLaunch;

typedef struct {
    const Reading *reading;
    uint32_t pid;
    void *launches; /* a search tree, with one for each kernel */
} Process;

static void remark_once(const Reading *reading, const char *text)
{
    VEC_EACH (known, &reading->report->remarks) {
        if (!strcmp(*known, text))
            return;
    }
    *VEC_ADD(reading->job, &reading->report->remarks) = text;
}

static void *open_process(const Reading *reading, uint32_t pid)
{
    Process *process = NEW(reading->scratch, Process, 1);
    *process = (Process){reading, pid};
    return process;
}

static int by_kernel(const void *a, const void *b)
{
    EntryId left = ((const FirstLaunch *)a)->kernel, right = ((const FirstLaunch *)b)->kernel;
    return (left > right) - (left < right);
}

static void take_note(void *argument, const Note *note)
{
    Process *process = argument;
    if (note->kind != NOTE_LAUNCH || note->state != LAUNCH_CHECKED)
        return;
    FirstLaunch first = {note->kernel, note->launch, note->place};
    if (!tfind(&first, &process->launches, by_kernel))
        tsearch(job_copy(process->reading->scratch, &first, sizeof first), &process->launches,
                by_kernel);
}

static const BranchCost *measured_cost(const Reading *reading, const Code *code)
{
    const ContextEntry *context =
        log_entry(reading->log, code->context, ENTRY_CONTEXT, sizeof *context, &(size_t){0});
    return context ? branch_cost_for(diverge_costs(reading->settings), context->device_name) : NULL;
}

/* While a warp waits at a split, its scheduler issues for others. So the scheduler loses only that
   warp's share of the wait. */
static double scheduler_share(const Reading *reading, const Code *code)
{
    const KernelEntry *entry =
        log_entry(reading->log, code->kernel, ENTRY_KERNEL, sizeof *entry, &(size_t){0});
    uint64_t warps = entry ? entry->own[OWN_WARPS] : 0;
    return warps ? MIN((double)entry->own[OWN_SHARES] / WHOLE_SCHEDULER / (double)warps, 1) : 1;
}

static BranchCounts count_branch(const Stretch *stretch, SiteKind kind, double split_cycles)
{
    const BranchCounters *counters = &stretch->counters;
    BranchCounts counts = {.divergent = counters->ways[WAY_SPLIT].executions};
    for (Way way = 0; way < WAY_COUNT; way++) {
        counts.executions += counters->ways[way].executions;
        counts.lanes += way_lanes(counters, way);
    }
    /* Lanes that exit leave no second path to switch to. */
    uint64_t added_paths = kind == SITE_INDIRECT           ? counters->parts - counts.divergent
                           : stretch->block.edge_count > 1 ? counts.divergent
                                                           : 0;
    counts.overhead = split_cycles * (double)added_paths;
    return counts;
}

static void add_branches(const Process *process, Code *code, const Map *map,
                         const double *serialised, const bool *elects, bool is_final)
{
    const Reading *reading = process->reading;
    Job *job = reading->job;
    const FirstLaunch *const *known =
        tfind(&(FirstLaunch){code->kernel}, &process->launches, by_kernel);
    FirstLaunch first = known ? **known : (FirstLaunch){0};
    const BranchCost *measured = measured_cost(reading, code);
    double split_cycles =
        (measured ? measured->cycles : DEFAULT_BRANCH_CYCLES) * scheduler_share(reading, code);
    double cycles = 0;
    VEC_EACH (stretch, &map->blocks) {
        uint32_t site = stretch->block.site;
        cycles += stretch->traffic.warps * stretch->block.cycles;
        if (site == NO_SITE || code->sites[site].tag == SITE_PASSAGE || !stretch->traffic.warps)
            continue;
        Branch branch = {code->name,
                         code_source(job, reading->log, code, site),
                         code->sites[site].place.section,
                         code->sites[site].place.offset,
                         code_instruction_text(job, code, site),
                         count_branch(stretch, (SiteKind)code->sites[site].tag, split_cycles),
                         .pid = process->pid,
                         .launch = first.launch,
                         .is_exact = is_final};
        branch.is_avoidable = branch.counts.divergent && !elects[stretch - map->blocks.items];
        /* In whole cycles, so that a saved report adds up as this one does. */
        branch.counts.overhead = (double)whole_cycles(branch.counts.overhead);
        branch.counts.serialised = (double)whole_cycles(serialised[stretch - map->blocks.items]);
        cycles += branch.counts.overhead;
        if (branch.counts.divergent) {
            branch.call =
                stacks_describe(reading->stacks, first.place, code->symbol, branch.source);
            branch.sass = code_sass(job, reading->log, code, site);
            branch.symbol = code->symbol;
            branch.device_stack = code_stack(job, reading->log, code, site);
        }
        if (branch.counts.overhead && !measured)
            remark_once(reading, job_format(job,
                                            "a split is taken to cost %d cycles, as on an H200; "
                                            "`warpsan tune` measures a GPU's own cost",
                                            DEFAULT_BRANCH_CYCLES));
        *VEC_ADD(job, &branches_of(reading)->all) = branch;
    }
    *VEC_ADD(job, &branches_of(reading)->workloads) = (Workload){code->name, cycles};
}

static void take_state(void *argument, Code *code, Bytes state, bool is_final)
{
    const Process *process = argument;
    Job scratch = {0};
    Map map = {0};
    if (map_read(&scratch, &map, code->for_report, state, code->site_count)) {
        add_branches(process, code, &map, serialised_cycles(&scratch, &map),
                     elections(&scratch, &map), is_final);
    } else {
        remark_once(process->reading, "some kernels' counts could not be read, and are missing");
        process->reading->report->lapses |= LAPSE_LOST_COUNTS;
    }
    job_release(&scratch);
}

static void close_process(void *argument, bool has_finished)
{
    Process *process = argument;
    if (!has_finished && process->launches) {
        remark_once(process->reading, "a process ended before its last counts were read from the "
                                      "device, so divergent branches may be missing");
        process->reading->report->lapses |= LAPSE_LOST_COUNTS;
    }
    tree_release(process->launches);
}

const Reader diverge_reader = {.open = open_process,
                               .take_note = take_note,
                               .take_state = take_state,
                               .close = close_process,
                               .conclude = describe_branches};
