#include "report/render/labels.h"

#include "base/demangle.h"
#include "base/inert.h"

#include <ctype.h>

#define ANONYMOUS "(anonymous namespace)::"
#define INTERNAL "_INTERNAL_" /* and a hash: nvcc's namespace for static functions */
#define ABI_TAG "[abi:"       /* Numba's hold a long hash */

enum {
    SHORT_ENOUGH = 60,
    LONGEST_LABEL = 160,
    LONGEST_READ = 16384,
    SHOWN_DIFFERENCE = 40
};

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

/* At most `limit` bytes of the text, made inert. */
static const char *shown(Job *job, const char *text, size_t limit)
{
    char label[2048] = "";
    FILE *out = fmemopen(label, sizeof label, "w");
    if (!out)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    write_shortened(out, text, strlen(text), limit);
    fclose(out);
    return job_format(job, "%s", label);
}

static void drop_parameters(char *name)
{
    size_t length = strlen(name);
    int depth = 0;
    for (size_t i = length; i-- > 1 && name[length - 1] == ')';) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (!depth) {
            name[i] = '\0';
            return;
        }
    }
}

/* Only a template's name has one. */
static char *past_return_type(char *name)
{
    if (!strncmp(name, "void ", 5))
        return name + 5;
    size_t length = strlen(name);
    int depth = 0;
    for (size_t i = length; i-- > 1 && name[length - 1] == '>';) {
        depth += !!strchr(">)}", name[i]) - !!strchr("<({", name[i]);
        if (!depth && name[i] == ' ' && is_in_word(name[i + 1]))
            return name + i + 1;
    }
    return name;
}

/* The name as its author would call it, with all template arguments. */
static const char *bare_name(Job *job, const char *name)
{
    name = static_symbol(name) ? demangle(job, name) : name; /* in an older report */
    char *bare = job_format(job, "%.*s", LONGEST_READ, name), *end = bare;
    for (const char *at = bare; *at;) {
        if (!strncmp(at, ANONYMOUS, strlen(ANONYMOUS)))
            at += strlen(ANONYMOUS);
        else if (!strncmp(at, INTERNAL, strlen(INTERNAL)) && (at == bare || at[-1] == ' ') &&
                 !strncmp(at + strcspn(at, ":(<"), "::", 2))
            at += strcspn(at, ":") + 2;
        else if (!strncmp(at, ABI_TAG, strlen(ABI_TAG)) && strchr(at, ']'))
            at = strchr(at, ']') + 1;
        else
            *end++ = *at++;
    }
    *end = '\0';
    drop_parameters(bare);
    return past_return_type(bare);
}

static const char *without_namespaces(Job *job, const char *name)
{
    char *plain = NEW(job, char, strlen(name) + 1), *end = plain, *word = plain;
    for (const char *at = name; *at; at++) {
        if (at[0] == ':' && at[1] == ':' && end > word) {
            end = word;
            at++;
            continue;
        }
        *end++ = *at;
        word = is_in_word(*at) ? word : end;
    }
    *end = '\0';
    return plain;
}

/* How much a name among template arguments tells, by what follows it; 0 for nothing. Libraries wrap
   what a kernel computes in layers of templates, so the deepest one tells most. At one depth, a
   function with a lambda tells more than a template of types, and that more than one of numbers. */
static int weight_of(const char *word, const char *after, int depth)
{
    bool is_plumbing = !strncmp(word, "operator(", 9) || word[-1] == '{';
    if (is_plumbing || (*after != '<' && *after != '('))
        return 0;
    return 3 * depth + (*after == '(' ? 2 : !isdigit((unsigned char)after[1]));
}

/* `arguments` starts with its bracket. Null if none stands out. */
static const char *telling_argument(Job *job, const char *arguments)
{
    const char *best = NULL, *best_end = NULL;
    int depth = 0, parentheses = 0, most = 1;
    bool is_standard = false;
    for (const char *at = arguments; *at;) {
        const char *word = at;
        while (is_in_word(*at))
            at++;
        if (at == word) {
            depth += (*at == '<') - (*at == '>');
            parentheses += (*at == '(') - (*at == ')');
            is_standard &= *at++ == ':';
            continue;
        }
        is_standard |= !strncmp(word, "std::", 5);
        if (!parentheses && !is_standard && weight_of(word, at, depth) >= most) {
            most = weight_of(word, at, depth);
            best = word;
            best_end = at;
        }
    }
    return best ? job_format(job, "%.*s", (int)(best_end - best), best) : NULL;
}

const char *short_name(Job *job, const char *name)
{
    const char *bare = bare_name(job, name);
    if (strlen(bare) <= SHORT_ENOUGH)
        return shown(job, bare, SHORT_ENOUGH);
    const char *plain = without_namespaces(job, bare), *arguments = strchr(bare, '<');
    bool is_template = arguments && bare[strlen(bare) - 1] == '>';
    const char *telling =
        is_template && strlen(plain) > SHORT_ENOUGH ? telling_argument(job, arguments) : NULL;
    if (telling)
        plain = job_format(job, "%.*s<...%s...>", (int)strcspn(plain, "<"), plain, telling);
    return shown(job, plain, LONGEST_LABEL);
}

const char *kernel_label(Job *job, const json_t *object)
{
    return short_name(job, field_text_or(object, "kernel", ""));
}

/* Where two names part, from the start of that word. Null if they never do. */
static const char *difference(const char *name, const char *other)
{
    size_t at = 0;
    while (name[at] && name[at] == other[at])
        at++;
    if (name[at] == other[at])
        return NULL;
    while (at && is_in_word(name[at - 1]))
        at--;
    return name + at;
}

static void tell_apart(Job *job, json_t *apart, const char *name, const char *other)
{
    const char *own = difference(bare_name(job, name), bare_name(job, other));
    if (!own || json_object_get(apart, name))
        return;
    own = job_format(job, "%.*s", (int)strcspn(own, ",<>()"), own);
    field_set(apart, name,
              json_of_bytes(job_format(job, "%s [%s]", short_name(job, name),
                                       shown(job, own, SHOWN_DIFFERENCE))));
}

const json_t *labels_apart(Job *job, const json_t *document)
{
    json_t *apart = job_json(job, json_object()), *firsts = json_object(); /* by label */
    const json_t *lists[] = {json_object_get(document, "findings"),
                             json_object_get(json_object_get(document, "coverage"), "unchecked")};
    for (size_t i = 0; i < COUNT(lists); i++) {
        EACH_ITEM (item, lists[i]) {
            Job scratch = {0};
            const char *name = field_text_or(item, "kernel", "");
            const char *label = short_name(&scratch, name), *first = field_text(firsts, label);
            if (first) {
                tell_apart(&scratch, apart, name, first);
                tell_apart(&scratch, apart, first, name);
            } else {
                field_set(firsts, label, json_of_bytes(name));
            }
            job_release(&scratch);
        }
    }
    json_decref(firsts);
    return apart;
}

const char *kernel_label_among(Job *job, const json_t *apart, const json_t *object)
{
    const char *label = field_text(apart, field_text_or(object, "kernel", ""));
    return label ? label : kernel_label(job, object);
}
