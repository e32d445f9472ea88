#include "report/document/suppress/suppress.h"

#include "base/demangle.h"
#include "report/document/callers.h"
#include "report/document/findings.h"
#include "report/document/suppress/rule.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
    UNUSED_RULES_NAMED = 10
};

struct Suppressions {
    Rules rules;
    Rule **sorted; /* by the start of their kernels */
};

static int by_kernel(const void *left, const void *right)
{
    return strcmp((*(Rule *const *)left)->kernel_start, (*(Rule *const *)right)->kernel_start);
}

const Suppressions *suppressions_read(Job *job, const char *const *paths, size_t count)
{
    Suppressions *suppressions = NEW(job, Suppressions, 1);
    for (size_t i = 0; i < count; i++)
        rules_read(job, paths[i], &suppressions->rules);
    size_t rules = suppressions->rules.count;
    suppressions->sorted = NEW(job, Rule *, rules);
    for (size_t i = 0; i < rules; i++)
        suppressions->sorted[i] = &suppressions->rules.items[i];
    qsort(suppressions->sorted, rules, sizeof(Rule *), by_kernel);
    return suppressions;
}

/* What a finding lacks, which is null, meets no condition. */
static bool meets(const Rule *rule, RuleKey key, const char *text)
{
    if (!rule->patterns[key].count)
        return true;
    if (!text || !strstr(text, rule->plain_parts[key]))
        return false;
    VEC_EACH (pattern, &rule->patterns[key]) {
        if (!fnmatch(*pattern, text, 0))
            return true;
    }
    return false;
}

static bool is_within(LineRange lines, unsigned line)
{
    return !lines.first || (line >= lines.first && line <= lines.last);
}

static bool meets_line(const Rule *rule, SourceLine source)
{
    return is_within(rule->lines, source.line) && meets(rule, KEY_FILE, source.file);
}

static bool meets_stack(const Rule *rule, const HostFrames *stack)
{
    bool function = meets(rule, KEY_HOST_FUNCTION, NULL), file = meets(rule, KEY_HOST_FILE, NULL);
    VEC_EACH (frame, stack) {
        function |= meets(rule, KEY_HOST_FUNCTION, frame->function);
        file |= is_within(rule->host_lines, frame->source.line) &&
                (meets(rule, KEY_HOST_FILE, frame->source.file) ||
                 meets(rule, KEY_HOST_FILE, frame->object));
    }
    return function && file;
}

/* What rules ask of a finding, looked up once for thousands of them. */
typedef struct {
    SourceLine source, forward;
    const char *kernel, *module, *kind, *format;
    HostFrames stack;
} Subject;

static bool covers(const Rule *rule, const Subject *subject)
{
    return (meets_line(rule, subject->source) || meets_line(rule, subject->forward)) &&
           meets(rule, KEY_KERNEL, subject->kernel) && meets(rule, KEY_MODULE, subject->module) &&
           meets_stack(rule, &subject->stack) && meets(rule, KEY_KIND, subject->kind) &&
           meets(rule, KEY_FORMAT, subject->format);
}

/* Among rules that agree before `at`: the first whose byte there is at least `byte`. */
static Rule **first_from(Rule **first, Rule **end, size_t at, unsigned byte)
{
    while (first < end) {
        Rule **middle = first + (end - first) / 2;
        if ((uint8_t)(*middle)->kernel_start[at] < byte)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Tries the rules whose kernels start as `name` does. */
static bool match_by_name(const Suppressions *suppressions, const Subject *subject,
                          const char *name)
{
    bool matched = false;
    Rule **first = suppressions->sorted, **end = first + suppressions->rules.count;
    for (size_t at = 0; first < end; at++) {
        for (; first < end && !(*first)->kernel_start[at]; first++)
            if (covers(*first, subject))
                matched = (*first)->used = true;
        first = first_from(first, end, at, (uint8_t)name[at]);
        end = first_from(first, end, at, (uint8_t)name[at] + 1U);
    }
    return matched;
}

static bool match_kernel(const Suppressions *suppressions, Subject subject, const char *name)
{
    subject.kernel = name;
    bool matched = match_by_name(suppressions, &subject, name);
    if (!strncmp(name, RETURN_TYPE, strlen(RETURN_TYPE)))
        matched |= match_by_name(suppressions, &subject, name + strlen(RETURN_TYPE));
    return matched;
}

bool suppressions_match(const Suppressions *suppressions, const json_t *finding)
{
    if (!suppressions || !suppressions->rules.count)
        return false;
    Job job = {0};
    const char *name = field_text_or(finding, "kernel", "");
    Subject subject = {source_of(finding),
                       source_of(json_object_get(finding, "forward")),
                       name,
                       field_text(finding, "module"),
                       field_text(finding, "kind"),
                       field_text(finding, "format"),
                       finding_stack(&job, finding)};
    bool matched = match_kernel(suppressions, subject, name);
    /* Older rules and older reports name a static kernel by its symbol. */
    const char *symbol = field_text_or(finding, "symbol", "");
    if (static_symbol(symbol))
        matched |= match_kernel(suppressions, subject, symbol);
    if (static_symbol(name))
        matched |= match_kernel(suppressions, subject, demangle(&job, name));
    job_release(&job);
    return matched;
}

void suppressions_remark_on_unused(Job *job, const Suppressions *suppressions, json_t *document)
{
    json_t *remarks = json_object_get(document, "remarks");
    size_t unused = 0;
    if (!suppressions)
        return;
    VEC_EACH (rule, &suppressions->rules) {
        if (!rule->used && ++unused <= UNUSED_RULES_NAMED)
            json_array_append_new(remarks, json_of_bytes(job_format(
                                               job, "the suppression [%s] at %s:%u matched nothing",
                                               rule->name, rule->path, rule->written_at)));
    }
    if (unused > UNUSED_RULES_NAMED)
        json_array_append_new(remarks,
                              json_sprintf("in all, %zu suppressions matched nothing", unused));
}

void suppressions_drop(Job *job, const Suppressions *suppressions, json_t *document)
{
    json_t *findings = json_object_get(document, "findings"), *rest = json_array();
    size_t count = json_array_size(findings), *numbers = NEW(job, size_t, count + 1);
    bool *drop = NEW(job, bool, count);
    EACH_ITEM (finding, findings)
        drop[finding_index] = suppressions_match(suppressions, finding);
    /* What a suppressed value led to goes with it. A note leads nothing, and accepting a value is
       not accepting a crash. */
    EACH_ITEM (finding, findings) {
        size_t cause = finding_cause(findings, finding_index);
        drop[finding_index] |= cause && field_text(finding, "format") && drop[cause - 1] &&
                               !finding_is_note(json_array_get(findings, cause - 1));
        if (!drop[finding_index] && !json_array_append(rest, finding))
            numbers[finding_index + 1] = json_array_size(rest);
    }
    EACH_ITEM (finding, findings)
        finding_renumber_cause(finding, numbers[finding_cause(findings, finding_index)]);
    field_set(document, "suppressed",
              json_of_count(field_count(document, "suppressed") + count - json_array_size(rest)));
    field_set(document, "findings", rest);
}

/* Without template arguments and parameters, which change from one release to the next. */
static const char *kernel_stem(Job *job, const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    name += strncmp(name, "void ", 5) ? 0 : 5;
    size_t length = strcspn(name, "<(");
    while (!strncmp(name + length, anonymous, strlen(anonymous)))
        length += 1 + strcspn(name + length + 1, "<(");
    return rule_literal(job, name, length);
}

static const char *literal(Job *job, const char *text)
{
    return rule_literal(job, text, strlen(text));
}

/* Without its folder, so that the rule holds in every checkout. */
static const char *file_literal(Job *job, const char *path)
{
    return literal(job, basename(path));
}

static const char *caller_conditions(Job *job, const json_t *caller)
{
    SourceLine source = source_of(caller);
    const char *function = field_text(caller, "function"), *object = field_text(caller, "object");
    if (source_is_users(source) && source.line)
        return job_format(job, "host-file = %s\nhost-line = %u\n", file_literal(job, source.file),
                          source.line);
    if (function)
        return job_format(job, "host-function = %s\n", kernel_stem(job, function));
    return object ? job_format(job, "host-file = %s\n", file_literal(job, object)) : "";
}

/* A library's kernel serves many places, so its rule also names the user's. */
static const char *rule_for(Job *job, const json_t *finding)
{
    const char *kernel = field_text_or(finding, "kernel", ""),
               *format = field_text(finding, "format");
    const char *module = field_text(finding, "module");
    SourceLine source = source_of(finding),
               forward = source_of(json_object_get(finding, "forward"));
    bool is_generic = finding_is_at_host_line(finding) || !source_is_users(source);
    if (is_generic && forward.file) /* one line calls backward() for a whole model */
        source = forward;
    const char *place = kernel_stem(job, kernel), *conditions;
    if (source.file) {
        const char *file = file_literal(job, source.file);
        conditions = job_format(job, "kernel = %s\nfile = %s\n", place, file);
        place = file;
    } else {
        conditions = job_format(job, "kernel = %s\n", literal(job, kernel));
    }
    if (source.file && source.line) {
        conditions = job_format(job, "%sline = %u\n", conditions, source.line);
        place = job_format(job, "%s:%u", place, source.line);
    }
    const json_t *caller = source_is_users(source) ? NULL : finding_caller(job, finding);
    if (caller)
        conditions = job_format(job, "%s%s", conditions, caller_conditions(job, caller));
    if (is_generic && format && module)
        conditions = job_format(job, "%smodule = %s\n", conditions, literal(job, module));
    if (format)
        conditions = job_format(job, "format = %s\n%s", literal(job, format), conditions);
    const char *kind = literal(job, field_text_or(finding, "kind", "")),
               *name = job_format(job, "%s in %s", kind, place);
    return job_format(job, "[%.*s]\nkind = %s\n%s", (int)strcspn(name, "]"), name, kind,
                      conditions);
}

void suppressions_generate(Job *job, const json_t *document, FILE *out)
{
    json_t *written = job_json(job, json_object());
    FIELD_EACH (finding, document, "findings") {
        const char *rule = finding_is_note(finding) ? NULL : rule_for(job, finding);
        if (!rule || json_object_get(written, rule))
            continue;
        if (!json_object_size(written))
            fputs("# warpsan suppressions\nversion = " SUPPRESSIONS_VERSION "\n", out);
        fprintf(out, "\n%s", rule);
        field_set(written, rule, json_true());
    }
    if (json_object_size(written))
        fputs("\n# end of suppressions\n", out);
}
