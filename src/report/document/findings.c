#include "report/document/findings.h"

#include "report/document/tools.h"

enum {
    FATES_OF_A_KIND = 4
};

Severity finding_severity(const json_t *finding)
{
    return field_equals(finding, "severity", "note")      ? SEVERITY_NOTE
           : field_equals(finding, "severity", "warning") ? SEVERITY_WARNING
                                                          : SEVERITY_ERROR;
}

size_t findings_count(const json_t *document, Severity severity)
{
    size_t count = 0;
    FIELD_EACH (finding, document, "findings")
        count += finding_severity(finding) == severity;
    return count;
}

uint64_t finding_last_step(const json_t *finding)
{
    uint64_t step = field_count(finding, "step");
    return step ? MAX(step, field_count(finding, "last_step")) : 0;
}

/* Older reports have only the link. */
bool is_inferred(const json_t *object)
{
    return json_object_get(object, "inferred") ? field_is_true(object, "inferred")
                                               : field_equals(object, "link", "allocation") ||
                                                     field_equals(object, "link", "order");
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    return field_equals(a, key, field_text_or(b, key, ""));
}

void fates_add(json_t *fates, json_t *fate)
{
    size_t alike = 0, inferred = SIZE_MAX;
    EACH_ITEM (known, fates) {
        if (!agree(known, fate, "fate") || !agree(known, fate, "by"))
            continue;
        if (field_text(fate, "file") ? agree(known, fate, "file") &&
                                           field_count(known, "line") == field_count(fate, "line")
                                     : agree(known, fate, "kernel")) {
            if (is_inferred(known) && !is_inferred(fate))
                json_array_set(fates, known_index, fate);
            return;
        }
        alike++;
        inferred = is_inferred(known) ? known_index : inferred;
    }
    if (alike < FATES_OF_A_KIND)
        json_array_append(fates, fate);
    else if (inferred != SIZE_MAX && !is_inferred(fate))
        json_array_set(fates, inferred, fate);
}

size_t finding_cause(const json_t *findings, size_t index)
{
    const json_t *cause = json_object_get(json_array_get(findings, index), "cause");
    const json_t *number = json_object_get(cause, "finding");
    uint64_t other = (uint64_t)json_integer_value(number);
    bool is_valid = json_is_integer(number) && other < json_array_size(findings) && other != index;
    return is_valid ? other + 1 : 0;
}

size_t finding_led_by(const json_t *findings, size_t index)
{
    size_t cause = finding_cause(findings, index);
    return cause && kind_of(json_array_get(findings, index))->foretells ? 0 : cause;
}

void finding_renumber_cause(json_t *finding, size_t cause)
{
    if (cause)
        field_set(json_object_get(finding, "cause"), "finding", json_of_count(cause - 1));
    else
        field_set(finding, "cause", json_null());
}

bool finding_was_received(const json_t *findings, size_t index)
{
    size_t cause = finding_cause(findings, index);
    return field_is_given(json_array_get(findings, index), "came_from") ||
           (cause && field_is_given(json_array_get(findings, cause - 1), "came_from"));
}

Causes causes_open(Job *job, const json_t *document)
{
    size_t count = field_length(document, "findings");
    Causes causes = {json_object_get(document, "findings"), count, NEW(job, size_t, count),
                     NEW(job, size_t, count)};
    for (size_t i = count; i--;) {
        size_t cause = finding_led_by(causes.findings, i);
        if (!cause)
            continue;
        causes.next_effect[i] = causes.first_effect[cause - 1];
        causes.first_effect[cause - 1] = i + 1;
    }
    return causes;
}
