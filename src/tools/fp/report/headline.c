/* The words for a value at the head of a report. */
#include "report/render/words.h"
#include "tools/fp/report/remedies.h"
#include "tools/fp/report/sections.h"

static const char *value_name(Job *job, const json_t *finding)
{
    const char *name = field_equals(finding, "kind", "nan")         ? "NaN"
                       : field_equals(finding, "kind", "subnormal") ? "a subnormal"
                       : field_equals(finding, "value", "-inf")     ? "-Inf"
                                                                    : "Inf";
    return job_format(job, "%s (%.20s)", name, field_text(finding, "format"));
}

static const char *birth_text(const HeadlineDraft *draft)
{
    Job *job = draft->job;
    const json_t *finding = draft->finding;
    const char *value = value_name(job, finding),
               *operation = field_text_or(finding, "operation", "an operation");
    const char *constant = field_length(finding, "operands") ? NULL : strstr(operation, " from ");
    if (field_equals(finding, "role", "seen"))
        return job_format(job, "the screen saw %s", value);
    if (field_is_given(finding, "came_from"))
        return job_format(job, "%s was loaded, and not computed here", value);
    if (constant)
        return job_format(job, "%s came%.200s", value, constant);
    if (field_equals(finding, "kind", "inf") && !strncmp(operation, "(f16)", 5))
        return job_format(job, "%.40s overflowed f16, whose limit is 65504, and became Inf",
                          operation + 5);
    if (strstr(operation, " that gave ")) /* its operands are not known */
        return job_format(job, "%.*s gave %s", (int)(strstr(operation, " that gave ") - operation),
                          operation, value);
    return job_format(job, "%.200s gave %s", operation, value);
}

/* The tensor, and where a loaded value came from. */
static const char *whereabouts(const HeadlineDraft *draft)
{
    const json_t *from = json_object_get(draft->finding, "came_from");
    const char *tensor = tensor_text(draft->job, draft->finding);
    if (!json_is_object(from))
        return tensor;
    return job_format(draft->job, "%s%sit came %.200s%s%s", tensor ? tensor : "",
                      tensor ? "; " : "", field_text_or(from, "text", "from memory"),
                      headline_place(draft, from), headline_doubt(from));
}

/* How much a fate matters to the user. A value that was killed on its way spoils results silently,
   which matters less only than its getting out. */
static unsigned gravity(const json_t *fate)
{
    return field_equals(fate, "fate", "crash")     ? 7
           : field_equals(fate, "by", "optimizer") ? 6
           : field_equals(fate, "fate", "host")    ? 5
           : field_equals(fate, "by", "index")     ? 4
           : field_equals(fate, "fate", "killed")  ? 3
           : field_equals(fate, "fate", "branch")  ? 2
                                                   : 1;
}

static const char *gravest_fate(const HeadlineDraft *draft)
{
    const json_t *gravest = NULL;
    FIELD_EACH (fate, draft->finding, "fates") {
        if (!gravest || gravity(fate) > gravity(gravest) ||
            (gravity(fate) == gravity(gravest) && is_inferred(gravest) && !is_inferred(fate)))
            gravest = fate;
    }
    if (!gravest)
        return NULL;
    const char *subject = field_equals(gravest, "fate", "crash")    ? ""
                          : field_equals(gravest, "fate", "killed") ? "it is "
                                                                    : "it ";
    return job_format(draft->job, "%s%s%s%s", subject, fate_text(draft->job, gravest),
                      headline_place(draft, gravest), headline_doubt(gravest));
}

/* The first error or warning that the value led to. */
static const char *first_effect(const HeadlineDraft *draft)
{
    const Causes *causes = draft->causes;
    size_t next = causes->first_effect[draft->index];
    while (next && finding_is_note(json_array_get(causes->findings, next - 1)))
        next = causes->next_effect[next - 1];
    if (!next)
        return NULL;
    const json_t *effect = json_array_get(causes->findings, next - 1);
    const char *module = field_text(effect, "module");
    const char *doubt =
        headline_doubt(is_inferred(effect) ? effect : json_object_get(effect, "cause"));
    return job_format(draft->job, "it leads to %.100s%s%s%.200s%s",
                      field_text_or(effect, "title", "a finding"), headline_place(draft, effect),
                      module ? ", in module " : "", module ? module : "", doubt);
}

static const char *outcome_text(const HeadlineDraft *draft)
{
    const char *effect = first_effect(draft), *stall = stall_sentence(draft->finding);
    const char *fate = stall ? stall : gravest_fate(draft);
    return effect && fate ? job_format(draft->job, "%s; %s", effect, fate) : effect ? effect : fate;
}

void fp_word_headline(HeadlineDraft *draft)
{
    const json_t *finding = draft->finding;
    if (!field_text(finding, "format"))
        return;
    if (field_equals(finding, "kind", "headroom")) {
        draft->what = job_format(draft->job, "%.20s values are growing toward their limit",
                                 field_text(finding, "format"));
        draft->circumstance =
            (HeadlineRow){"largest", headline_detail(draft, "its largest value ")};
        draft->outcome = (HeadlineRow){"at this rate", headline_detail(draft, "at this rate ")};
        return;
    }
    const char *remedy = usual_remedy(draft), *rerun = field_text(finding, "rerun");
    draft->circumstance = (HeadlineRow){"value", whereabouts(draft)};
    draft->remedy = rerun    ? job_format(draft->job, "find the birth first, with: %s", rerun)
                    : remedy ? remedy
                             : draft->remedy;
    if (field_equals(finding, "kind", "underflow") || field_equals(finding, "kind", "saturation")) {
        draft->what = job_format(draft->job, "%.100s (%.20s) hit %.3g%% of the elements",
                                 field_text_or(finding, "title", ""), field_text(finding, "format"),
                                 100 * field_number(finding, "share"));
        const char *example = field_text(finding, "operation"),
                   *extent = headline_detail(draft, "");
        draft->outcome = (HeadlineRow){
            "seen",
            example && extent ? job_format(draft->job, "%.200s; %s", example, extent) : extent};
        return;
    }
    draft->what = birth_text(draft);
    draft->outcome = (HeadlineRow){"then", outcome_text(draft)};
}
