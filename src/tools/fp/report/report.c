#include "base/shell.h"
#include "report/document/secrets.h"
#include "tools/fp/findings.h"
#include "tools/fp/report/sections.h"

static const KindInfo kinds[] = {
    {"nan", "NotANumber", "A NaN appears in a kernel",
     "An operation gave NaN although no operand was NaN, or a kernel loaded a NaN that no checked "
     "kernel had stored.",
     "Look at the operands. If one is infinite, repair the overflow or division that made it; "
     "otherwise keep the argument within the function's domain.",
     .title = "NaN"},
    {"inf", "Overflow", "A result overflows to Inf",
     "An operation gave an infinite result from finite operands.",
     "Scale the operands, or compute in a format with a wider range.", .title = "Inf"},
    {"div0", "DivisionByZero", "A zero operand gives Inf",
     "A division, a logarithm or a reciprocal root had the operand 0.",
     "Handle the zero before the operation, or find why the value is zero.",
     .title = "division by zero"},
    {"subnormal", "Subnormal", "A result is subnormal",
     "A result was too small for its format's full precision.",
     "Scale the operands, or compute in a format with a wider range.", SEVERITY_WARNING,
     .born = "made"},
    {"underflow", "Underflow", "Most of a tensor is flushed to 0",
     "A conversion or a product gave 0 for most of its nonzero elements.",
     "Scale the values up, as a loss scaler does, or use a format with a wider range.",
     SEVERITY_WARNING, .born = "found"},
    {"saturation", "Saturation", "A conversion to fp8 clamps a value",
     "A value lay beyond the format's range, and became its largest number.",
     "Divide by a larger scale before the conversion.", SEVERITY_WARNING, .born = "found"},
    {"headroom", "Headroom", "Values grow toward their format's limit",
     "The largest value that a kernel stores has grown steadily, and will soon overflow at this "
     "rate.",
     "Lower the learning rate, clip the gradients or normalise the input; in f16, change to "
     "bf16, which has the range of f32.",
     SEVERITY_WARNING, .born = "found", .foretells = true},
    {0},
};

static const RankRole rank_roles[] = {{"born", "a NaN was born", "A NaN was first born in"},
                                      {"received", "only received a NaN"},
                                      {0}};

/* Not every version has masked the screen's command, which also ends one of the sentences. */
static void mask_rerun(Job *job, json_t *finding)
{
    const char *old = field_text(finding, "rerun");
    if (!old)
        return;
    char **words = shell_split(job, old);
    const char *masked = shell_join(job, secrets_mask(job, words));
    if (!strcmp(masked, shell_join(job, words)))
        return;
    FIELD_EACH (detail, finding, "details") {
        const char *text = json_string_value(detail), *at = strstr(text, old);
        if (at)
            json_string_set(detail, job_format(job, "%.*s%s", (int)(at - text), text, masked));
    }
    field_set(finding, "rerun", json_of_text(masked));
}

const ToolReport fp_report = {
    "fp",
    kinds,
    NAMES("bulk reductions in memory"),
    .reader = &fp_reader,
    .sections = (const ReportSection *const[]){&births_section, &histograms_section, &flow_section,
                                               &headroom_section, NULL},
    .rank_roles = rank_roles,
    .upgrade_finding = mask_rerun,
    .word_headline = fp_word_headline,
};
