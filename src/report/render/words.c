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

const char *fate_text(const char *fate, const char *by)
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

const char *as_nan_text(const char *fate)
{
    return strcmp(fate, "crash") != 0 ? " as a NaN" : " became a NaN";
}

const char *pattern_text(Job *job, const json_t *pattern)
{
    return job_format(job, "patches of %lu words, sequence %.20s, spread %lu",
                      field_count(pattern, "patch_words"), field_text_or(pattern, "sequence", "?"),
                      field_count(pattern, "spread"));
}
