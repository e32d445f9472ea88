#include "report/document/lapses.h"

#include "report/document/fields.h"
#include "report/render/text/measurements.h"
#include "report/document/validate/saved.h"
#include "report/document/validate/schema.h"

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
static bool has_unchecked_kernel(const Report *report)
{
    VEC_EACH (kernel, &report->kernels) {
        if (kernel->failure.reason && kernel->failure.reason != REASON_SKIPPED)
            return strcmp(report->tool, "inspect") != 0;
    }
    return false;
}

unsigned report_lapses(const Report *report)
{
    if (report_is_measurement(report))
        return 0;
    return report->lapses | (report_checked_anything(report) ? 0 : LAPSE_NOTHING_CHECKED) |
           (has_unchecked_kernel(report) ? LAPSE_UNCHECKED_KERNELS : 0) |
           (report->is_cut_off || report->ranks.cut_off.count ? LAPSE_CUT_OFF : 0);
}

const char *lapses_text(Job *job, unsigned lapses)
{
    const char *text = "";
    for (unsigned bit = 0; bit < LAPSE_COUNT; bit++)
        if (lapses >> bit & 1)
            text = job_format(job, "%s%s%s", text, *text ? ", " : "", known[bit].phrase);
    return text;
}

void lapses_add_to_json(const Report *report, json_t *root)
{
    unsigned lapses = report_lapses(report);
    json_t *names = json_array();
    for (unsigned bit = 0; bit < LAPSE_COUNT; bit++)
        if (lapses >> bit & 1)
            json_array_append_new(names, json_string(known[bit].name));
    json_object_set_new(root, "incomplete", json_boolean(lapses));
    json_object_set_new(root, "incomplete_reasons", names);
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

unsigned lapses_read(Job *job, const json_t *root)
{
    saved_flag(job, root, "incomplete");
    EACH_ITEM (name, saved_list(job, root, "incomplete_reasons", MOST_SAVED_ITEMS))
        item_text(job, name, "incomplete_reasons");
    return lapses_stated(root) & ~(unsigned)DERIVED;
}
