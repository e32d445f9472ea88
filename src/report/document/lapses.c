#include "report/document/lapses.h"

#include "report/document/coverage.h"

static const struct {
    const char *name, *phrase;
} known[] = {
#define X(id, name, phrase) {name, phrase},
    LAPSES(X)
#undef X
};

enum {
    DERIVED = LAPSE_NOTHING_CHECKED | LAPSE_UNCHECKED_KERNELS | LAPSE_CUT_OFF
};

/* Under `inspect` nothing runs. */
static unsigned derived_from(const json_t *document)
{
    const json_t *coverage = json_object_get(document, "coverage");
    bool has_unchecked = field_length(coverage, "unchecked") > coverage_skipped_kernels(coverage) &&
                         !field_equals(document, "tool", "inspect");
    bool is_cut_off = field_is_true(document, "cut_off") ||
                      field_length(json_object_get(document, "ranks"), "cut_off");
    return (coverage_has_checked_launch(coverage) ? 0 : LAPSE_NOTHING_CHECKED) |
           (has_unchecked ? LAPSE_UNCHECKED_KERNELS : 0) | (is_cut_off ? LAPSE_CUT_OFF : 0);
}

const char *lapses_text(Job *job, unsigned lapses)
{
    const char *text = "";
    for (unsigned bit = 0; bit < LAPSE_COUNT; bit++)
        if (lapses >> bit & 1)
            text = job_format(job, "%s%s%s", text, *text ? ", " : "", known[bit].phrase);
    return text;
}

void lapses_state(json_t *document, unsigned noted)
{
    unsigned lapses = (noted & ~(unsigned)DERIVED) | derived_from(document);
    json_t *names = json_array();
    for (unsigned bit = 0; bit < LAPSE_COUNT; bit++)
        if (lapses >> bit & 1)
            json_array_append_new(names, json_string(known[bit].name));
    field_set(document, "incomplete", json_boolean(lapses));
    field_set(document, "incomplete_reasons", names);
}

static unsigned lapse_named(const char *name)
{
    for (unsigned bit = 0; name && bit < LAPSE_COUNT; bit++)
        if (!strcmp(name, known[bit].name))
            return 1U << bit;
    return LAPSE_OTHER;
}

unsigned lapses_stated(const json_t *document)
{
    unsigned lapses = 0;
    FIELD_EACH (name, document, "incomplete_reasons")
        lapses |= lapse_named(json_string_value(name));
    return !lapses && field_is_true(document, "incomplete") ? LAPSE_OTHER : lapses;
}
