#include "report/render/words.h"

#include "report/document/findings.h"
#include "report/document/tools.h"

enum {
    LONGEST_NAME = 160
};

void write_shortened(FILE *out, const char *text, size_t length, size_t limit)
{
    while (length > limit && limit && (text[limit] & 0xc0) == 0x80) /* inside a character */
        limit--;
    write_inert_part(out, text, MIN(length, limit));
    fputs(length > limit ? "..." : "", out);
}

void write_kernel(FILE *out, const char *name)
{
    if (!strncmp(name, "void ", 5))
        name += 5;
    size_t length = strlen(name);
    int depth = 0;
    for (size_t i = length; i-- > 1 && name[length - 1] == ')';) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (!depth) {
            length = i;
            break;
        }
    }
    write_shortened(out, name, length, LONGEST_NAME);
}

const char *kernel_label(Job *job, const json_t *object)
{
    char label[2048] = "";
    FILE *out = fmemopen(label, sizeof label, "w");
    if (!out)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    write_kernel(out, field_text_or(object, "kernel", ""));
    fclose(out);
    return job_format(job, "%s", label);
}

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

const char *pattern_text(Job *job, const json_t *pattern)
{
    return job_format(job, "patches of %lu words, sequence %.20s, spread %lu",
                      field_count(pattern, "patch_words"), field_text_or(pattern, "sequence", "?"),
                      field_count(pattern, "spread"));
}
