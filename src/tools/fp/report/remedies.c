#include "tools/fp/report/remedies.h"

#include <fnmatch.h>

/* The first row that fits gives the remedy. Its texts are patterns for the finding's fields, and
   what it leaves out fits anything. */
typedef struct {
    const char *kind, *format, *operation, *op, *came_from;
    bool (*holds)(const HeadlineDraft *draft);
    const char *remedy;
} Remedy;

const char *stall_sentence(const json_t *finding)
{
    FIELD_EACH (detail, finding, "details") {
        if (json_is_string(detail) && strstr(json_string_value(detail), " steps in a row"))
            return json_string_value(detail);
    }
    return NULL;
}

static bool stalls_scaler(const HeadlineDraft *draft)
{
    return stall_sentence(draft->finding) != NULL;
}

static bool is_backward(const HeadlineDraft *draft)
{
    return field_is_given(draft->finding, "forward");
}

static bool follows_good_steps(const HeadlineDraft *draft)
{
    return field_count(draft->finding, "step") > 1;
}

static bool has_tensor(const HeadlineDraft *draft)
{
    return field_is_given(draft->finding, "tensor");
}

static bool has_named_tensor(const HeadlineDraft *draft)
{
    return field_text(json_object_get(draft->finding, "tensor"), "name") != NULL;
}

static bool is_constant(const HeadlineDraft *draft)
{
    return !field_length(draft->finding, "operands");
}

/* Whether no overflow or division is known to have made the Inf that it follows from. */
static bool follows_mask(const HeadlineDraft *draft)
{
    size_t cause = finding_cause(draft->causes->findings, draft->index);
    return !cause || !field_length(json_array_get(draft->causes->findings, cause - 1), "operands");
}

#define ZERO "?(-)0"
#define INF "?(-)inf"
#define ZERO_TIMES_INF "@(" ZERO " \\* " INF "|" INF " \\* " ZERO ")?( + *)"
#define MASKED_ROW                                                                                 \
    "softmax has no result for a row that is masked entirely: leave one entry of each row "        \
    "unmasked, or give such rows a result of 0"

/* clang-format off */
static const Remedy remedies[] = {
    {"underflow", .remedy =
     "scale the loss up, as GradScaler does, or use bf16, which has the range of f32"},
    {"saturation", .remedy =
     "choose a scale that covers the tensor's current largest value, or give each block a scale "
     "of its own"},
    {"subnormal", .remedy = "scale the operands up, or compute in a format with a wider range"},

    /* Values that no kernel computed. */
    {.came_from = "host-copy", .holds = has_named_tensor, .remedy =
     "test the checkpoint or the initial values with isfinite() after loading, and go back to a "
     "checkpoint that passes"},
    {.came_from = "host-copy", .holds = has_tensor, .remedy =
     "test the data with isfinite() on the host, and repair or drop the bad sample"},
    {.came_from = "host-copy", .remedy =
     "test what that copy sends with isfinite() on the host; repair or drop a bad sample, and "
     "replace a bad checkpoint"},
    {.came_from = "never-written", .remedy =
     "write the buffer before it is read, as with zeros() or cudaMemset(); multiplying by 0 does "
     "not clear a NaN"},
    {.came_from = "fill", .remedy =
     "overwrite every element of the filled buffer before it is read, or fill it with a finite "
     "value"},
    {.came_from = "?*", .remedy =
     "find what wrote this memory: check the launches that were left out, and run with --poison "
     "to see whether nothing did"},

    {.operation = "* whose check was off", .remedy =
     "find the step by checking this launch alone, with --launch-skip, --launch-count and --flow; "
     "in attention, look for a row that is masked entirely"},
    {.holds = stalls_scaler, .remedy =
     "no loss scale cures a value that is bad at every scale: compute this line in f32, as with "
     ".float(), or rewrite it so that it stays in range"},
    {.format = "e[45]m[23]", .remedy =
     "fp8 holds at most 448 (e4m3) or 57344 (e5m2): scale by the tensor's current largest value "
     "before the cast, and clamp to that limit"},

    {"nan", .operation = ZERO " / " ZERO "|*inf*", .op = "*@(softmax|attention)*",
     .holds = follows_mask, .remedy = MASKED_ROW},
    {"nan", .operation = ZERO " / " ZERO "|" ZERO_TIMES_INF, .holds = is_backward, .remedy =
     "where() or a mask cannot hide a bad value from the gradient: make the input safe first, as "
     "in log(where(x > 0, x, 1))"},
    {"nan", .operation = ZERO_TIMES_INF, .holds = follows_mask, .remedy =
     "do not multiply a mask of -inf by 0: select with where() or masked_fill(), or mask with a "
     "large finite number"},
    {"nan", .operation = "*inf* + " INF, .holds = follows_mask, .remedy = MASKED_ROW},
    {"div0", .holds = is_backward, .remedy =
     "a root, a norm or a logarithm has no finite derivative at 0: add a small epsilon inside "
     "it, as in sqrt(x + 1e-12)"},

    {"nan", .operation = "?(r)sqrt?-*", .remedy =
     "keep the root's argument at 0 or above: clamp away rounding errors, as in a variance or "
     "before acos(), or else repair what made it negative"},
    {"nan", .operation = "log?(2)?-*", .remedy =
     "keep the argument of the logarithm or power above 0: repair what made it negative, or "
     "clamp it to a small positive number"},
    {"div0", .operation = "log*", .remedy =
     "keep the logarithm's argument above 0: use log_softmax() for probabilities and xlogy() for "
     "p * log(p), or clamp it to a small positive number"},
    {"div0", .operation = "rsqrt*", .remedy =
     "add a small epsilon inside the root, as in rsqrt(x + 1e-6), in a format that can hold it"},
    {"div0", .remedy =
     "keep the divisor away from 0 with a clamp or a small epsilon; in the gradient of a root or "
     "a norm, add the epsilon inside the root"},
    {"nan", .operation = ZERO " / " ZERO, .remedy =
     "handle the empty or all-zero case, such as a padded row: clamp the count or norm that "
     "divides, or add a small epsilon to it"},

    {.holds = is_constant, .remedy =
     "keep a math function's argument within its domain, as with a clamp before acos(); if the "
     "program writes this value itself, overwrite it before it is read"},
    {"inf", .operation = "exp*", .remedy =
     "subtract the largest value before exp(), or use a stable form such as logsumexp(), "
     "softplus() or tanh()"},
    {"inf", "f16", .holds = is_backward, .remedy =
     "lower the loss scale, or let a GradScaler choose it, or use bf16, which has the range of "
     "f32"},
    {"inf", "f16", .holds = follows_good_steps, .remedy =
     "look for weights or inputs that have grown since the earlier steps: lower the learning rate "
     "or clip the gradients, or use bf16, which has the range of f32"},
    {"inf", "f16", .remedy =
     "compute and keep this value in f32 or bf16, or scale it down before it becomes f16"},
    {"inf", .holds = follows_good_steps, .remedy =
     "look for weights or inputs that have grown since the earlier steps: lower the learning rate "
     "or clip the gradients"},
};
/* clang-format on */

static bool fits(Job *job, const char *pattern, const json_t *object, const char *key)
{
    return !pattern ||
           !fnmatch(job_format(job, "@(%s)", pattern),
                    job_format(job, "%.200s", field_text_or(object, key, "")), FNM_EXTMATCH);
}

const char *usual_remedy(const HeadlineDraft *draft)
{
    Job *job = draft->job;
    const json_t *finding = draft->finding;
    for (const Remedy *row = remedies; row < remedies + COUNT(remedies); row++)
        if (fits(job, row->kind, finding, "kind") && fits(job, row->format, finding, "format") &&
            fits(job, row->operation, finding, "operation") && fits(job, row->op, finding, "op") &&
            fits(job, row->came_from, json_object_get(finding, "came_from"), "what") &&
            (!row->holds || row->holds(draft)))
            return row->remedy;
    return NULL;
}
