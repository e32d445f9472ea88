#include "cli/cli.h"
#include "cli/run/launcher.h"
#include "tools/fp/probes/probes.h"

#include <stdlib.h>

/* The choices are in the order of their bits, and the last stands for all. */
static void parse_kinds(Job *job, const Option *option, const char *text, void *field)
{
    uint32_t mask = 0;
    for (char *rest = job_format(job, "%s", text), *word; (word = strsep(&rest, ","));) {
        unsigned kind;
        parse_choice(job, option, word, &kind);
        mask |= option->choices[kind + 1] ? 1U << kind : (1U << kind) - 1;
    }
    *(uint32_t *)field = mask;
}

static const Option options[] = {
    {"--kinds", "LIST",
     "of nan, inf, div0, subnormal, underflow, saturation, or all\n(default nan,inf,div0)",
     parse_kinds, AT_OWN(FpSettings, kinds),
     CHOICES("nan", "inf", "div0", "subnormal", "underflow", "saturation", "all")},
    {"--flow", NULL, "print where values appear, spread, are compared and vanish", parse_flag,
     AT_OWN(FpSettings, flow)},
    {"--histogram", NULL, "count exponents for each kernel and format", parse_flag,
     AT_OWN(FpSettings, histogram)},
    {"--headroom-period", "N",
     "measure each module's headroom once in N steps; 0 for never\n(default 17)", parse_number,
     AT_OWN(FpSettings, headroom_period), 0, 1000000},
    {"--screen", NULL, "check only where a value can end or leave, for whole runs", parse_flag,
     AT_OWN(FpSettings, screen), .marks = SHAPES_CODE},
    {"--poison", NULL, "fill new device memory with a marked NaN", parse_flag,
     AT_OWN(FpSettings, poison)},
    {"--dump-on-error", "DIR", "save the failing launch's parameters and buffers for NumPy",
     parse_text, AT(dump_folder)},
    {"--start-step", "N", "skip all launches before training step N", parse_number,
     AT(settings.start_step), 0, INT64_MAX},
    {0},
};

static void check_options(Job *job, const Options *given)
{
    const FpSettings *asked = fp_settings(&given->settings);
    if (asked->screen && (asked->flow || asked->histogram || asked->kinds & ~DEFAULT_KINDS))
        WRONG_CALL(job, "%s looks at every result, so it does not go with --screen",
                   asked->flow                     ? "--flow"
                   : asked->histogram              ? "--histogram"
                   : asked->kinds & KIND_SUBNORMAL ? "finding subnormals"
                                                   : "finding underflow or saturation");
}

/* Makes PyTorch ask the driver for each tensor, unless the user chose a backend. Turning its cache
   off instead would break CUDA graphs, whose captures cannot call cudaMalloc. */
static void bypass_pytorch_allocator(Job *job)
{
    static const char *const names[] = {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"};
    static const char backend[] = "backend:cudaMallocAsync";
    const char *name = names[0], *given = NULL;
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && strstr(value, "backend"))
            return;
        if (value && *value && !given) {
            name = names[i];
            given = value;
        }
    }
    setenv(name, given ? job_format(job, "%s,%s", given, backend) : backend, 1);
}

static void prepare(Job *job, const Options *given, RunRequest *request)
{
    request->settings.counts = fp_settings(&given->settings)->histogram;
    if (fp_settings(&given->settings)->poison)
        bypass_pytorch_allocator(job);
}

static void remark(Job *job, Report *report, const Settings *settings, uint32_t outcome)
{
    if (!fp_settings(settings)->poison)
        return;
    if (outcome & POISON_MET_PYTORCH)
        *VEC_ADD(job, &report->remarks) =
            outcome & POISON_FILLED_POOL
                ? "--poison: PyTorch ran with backend:cudaMallocAsync in place of its caching "
                  "allocator, so that every new tensor was poisoned"
                : "--poison: PyTorch kept its own allocator, and any blocks that it reused were "
                  "not poisoned again";
    if (outcome & POISON_FAILED)
        *VEC_ADD(job, &report->remarks) = "--poison: some allocations could not be filled";
}

const Tool fp_tool = {
    "fp",
    "follow each NaN and Inf from birth to fate",
    (const OptionTable[]){{"fp", options}, {0}},
    DEFAULTS(fp_defaults),
    .probe = &fp_probe,
    .check_options = check_options,
    .prepare = prepare,
    .remark = remark,
};
