#include "report/collect/reader.h"
#include "report/document/tools.h"
#include "tools/icount/icount.h"

static void *open_process(const Reading *reading, uint32_t pid)
{
    (void)pid;
    return (void *)reading;
}

/* The program could have written anything into the log, so the size is checked. */
static void take_state(void *process, Code *code, Bytes state, bool is_final)
{
    const Reading *reading = process;
    if (state.size < counters_size(code->site_count, sizeof(uint64_t)))
        return;
    uint64_t total = 0;
    for (uint32_t site = 0; site < code->site_count; site++)
        total += code->sites[site].tag * counter_total(state, site, sizeof(uint64_t), 0);
    *VEC_ADD(reading->job, &reading->report->findings) = (Finding){
        "instructions",
        "instructions run",
        .severity = SEVERITY_NOTE,
        .kernel = code->name,
        .operation = job_format(reading->job, "its threads ran %lu instructions", total),
        .count = total,
        .count_is_exact = is_final,
    };
}

static const Reader reader = {open_process, .take_state = take_state};

static const KindInfo kinds[] = {
    {"instructions", "InstructionCount", "A kernel ran instructions",
     "This is the sum over all its threads and launches.", "Nothing is wrong.", SEVERITY_NOTE},
    {0},
};

const ToolReport icount_report = {"icount", kinds, .reader = &reader};
