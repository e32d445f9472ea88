#include "report/render/words.h"

#include "report/document/findings.h"
#include "report/document/tools.h"

enum {
    MOST_AXES = 8
};

const char *value_verb(const json_t *finding)
{
    const char *born = kind_of(finding)->born;
    return field_equals(finding, "origin", "loaded") ? "loaded" : born ? born : "born";
}

const char *doubt_of(const json_t *object)
{
    return !is_inferred(object)                         ? NULL
           : field_equals(object, "link", "allocation") ? "inferred from use of the same buffer"
           : field_equals(object, "link", "order")      ? "inferred from the order of launches"
                                                        : INFERRED;
}

static const char *fate_verb(const char *fate, const char *by)
{
    if (!strcmp(fate, "branch"))
        return !by || strcmp(by, "index") != 0 ? "steers a branch" : "steers an index";
    if (!strcmp(fate, "host"))
        return by ? "is printed" : "reaches the host";
    if (!strcmp(fate, "memory"))
        return !by || strcmp(by, "optimizer") != 0 ? "reaches memory"
                                                   : "reaches a parameter or the optimizer's state";
    return strcmp(fate, "crash") != 0 ? fate : "the program crashed after it";
}

const char *fate_text(Job *job, const json_t *fate)
{
    const char *name = field_text_or(fate, "fate", "goes on"), *by = field_text(fate, "by");
    const char *as_nan = !field_is_true(fate, "as_nan") ? ""
                         : strcmp(name, "crash") != 0   ? " as a NaN"
                                                        : " became a NaN";
    if (by && !strcmp(name, "killed"))
        return job_format(job, "killed by %.80s%s", by, as_nan);
    return job_format(job, "%.100s%s", fate_verb(name, by), as_nan);
}

const char *operation_text(Job *job, const json_t *finding, const char *fallback)
{
    const char *operation = field_text_or(finding, "operation", fallback);
    bool hides_sign =
        operation && field_equals(finding, "value", "-inf") && !strstr(operation, "inf");
    return operation ? job_format(job, "%.400s%s", operation, hides_sign ? " gave -inf" : "")
                     : NULL;
}

static const char *axes_text(Job *job, const json_t *tensor, const char *key, const char *between)
{
    const char *text = "";
    for (size_t i = 0; i < MIN(field_length(tensor, key), MOST_AXES); i++)
        text = job_format(job, "%s%s%lu", text, i ? between : "",
                          count_of(field_item(tensor, key, i)));
    return field_length(tensor, key) > MOST_AXES ? job_format(job, "%s%s...", text, between) : text;
}

/* Such as "element [18, 7] of a 64x32 float32 tensor". */
static const char *unnamed_element(Job *job, const json_t *tensor)
{
    const char *shape = axes_text(job, tensor, "shape", "x"), *dtype = field_text(tensor, "dtype");
    const char *typed = dtype ? job_format(job, "%.40s tensor", dtype) : "tensor";
    const char *whole = field_length(tensor, "shape") > 1 ? job_format(job, "a %s %s", shape, typed)
                        : *shape ? job_format(job, "a %s of length %s", typed, shape)
                                 : job_format(job, "a scalar %s", typed);
    return field_length(tensor, "index")
               ? job_format(job, "element [%s] of %s", axes_text(job, tensor, "index", ", "), whole)
               : whole;
}

const char *tensor_text(Job *job, const json_t *finding)
{
    const json_t *tensor = json_object_get(finding, "tensor");
    if (!json_is_object(tensor))
        return NULL;
    const char *name = field_text_or(tensor, "name", NULL), *text = unnamed_element(job, tensor);
    bool has_index = field_length(tensor, "index");
    if (name && has_index)
        text = job_format(job, "%.300s[%s]", name, axes_text(job, tensor, "index", ", "));
    else if (name)
        text = job_format(job, "%.300s", name);
    else if (has_index && field_count(finding, "step") &&
             field_equals(json_object_get(finding, "came_from"), "what", "host-copy"))
        text = job_format(job, "row %lu of the batch in step %lu, %s",
                          count_of(field_item(tensor, "index", 0)), field_count(finding, "step"),
                          text);
    return job_format(job, "%s %s%s",
                      field_is_given(finding, "came_from") ? "loaded from" : "first stored in",
                      text, field_is_true(tensor, "inferred") ? " (inferred)" : "");
}

const char *pattern_text(Job *job, const json_t *pattern)
{
    return job_format(job, "patches of %lu words, sequence %.20s, spread %lu",
                      field_count(pattern, "patch_words"), field_text_or(pattern, "sequence", "?"),
                      field_count(pattern, "spread"));
}
