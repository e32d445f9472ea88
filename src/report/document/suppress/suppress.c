#include "report/document/suppress/suppress.h"

#include "report/document/callers.h"
#include "report/collect/source/lines.h"
#include "report/document/suppress/rule.h"

#include <fnmatch.h>
#include <search.h>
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

static bool covers(const Rule *rule, const Finding *finding)
{
    const HostCall *call = &finding->call;
    return (meets_line(rule, finding->source) || meets_line(rule, call->source) ||
            meets_line(rule, call->forward)) &&
           meets(rule, KEY_KERNEL, finding->kernel) && meets(rule, KEY_MODULE, call->module) &&
           meets_stack(rule, &call->stack) && meets(rule, KEY_KIND, finding->kind) &&
           meets(rule, KEY_FORMAT, finding->format);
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
static bool match_by_name(const Suppressions *suppressions, const Finding *finding,
                          const char *name)
{
    bool matched = false;
    Rule **first = suppressions->sorted, **end = first + suppressions->rules.count;
    for (size_t at = 0; first < end; at++) {
        for (; first < end && !(*first)->kernel_start[at]; first++)
            if (covers(*first, finding))
                matched = (*first)->used = true;
        first = first_from(first, end, at, (uint8_t)name[at]);
        end = first_from(first, end, at, (uint8_t)name[at] + 1U);
    }
    return matched;
}

bool suppressions_match(const Suppressions *suppressions, const Finding *finding)
{
    if (!suppressions)
        return false;
    const char *name = finding->kernel ? finding->kernel : "";
    bool matched = match_by_name(suppressions, finding, name);
    if (!strncmp(name, RETURN_TYPE, strlen(RETURN_TYPE)))
        matched |= match_by_name(suppressions, finding, name + strlen(RETURN_TYPE));
    return matched;
}

void suppressions_remark_on_unused(Job *job, const Suppressions *suppressions, Report *report)
{
    size_t unused = 0;
    if (!suppressions)
        return;
    VEC_EACH (rule, &suppressions->rules) {
        if (!rule->used && ++unused <= UNUSED_RULES_NAMED)
            *VEC_ADD(job, &report->remarks) =
                job_format(job, "the suppression [%s] at %s:%u matched nothing", rule->name,
                           rule->path, rule->written_at);
    }
    if (unused > UNUSED_RULES_NAMED)
        *VEC_ADD(job, &report->remarks) =
            job_format(job, "in all, %zu suppressions matched nothing", unused);
}

void suppressions_drop(Job *job, const Suppressions *suppressions, Report *report)
{
    const Finding *findings = report->findings.items;
    size_t count = report->findings.count, before = report->suppressed;
    bool *drop = NEW(job, bool, count);
    for (size_t i = 0; i < count; i++)
        drop[i] = suppressions_match(suppressions, &findings[i]);
    /* What a suppressed Inf led to is part of its story. A note has no story of its own, and
       accepting a value is not accepting a crash. */
    for (size_t i = 0; i < count; i++) {
        size_t cause = findings[i].cause;
        drop[i] |= cause && findings[i].format && drop[cause - 1] &&
                   findings[cause - 1].severity != SEVERITY_NOTE;
        report->suppressed += drop[i];
    }
    if (report->suppressed != before)
        report_drop_findings(job, report, drop);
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

static const char *caller_conditions(Job *job, const HostFrame *caller)
{
    if (source_is_users(caller->source) && caller->source.line)
        return job_format(job, "host-file = %s\nhost-line = %u\n",
                          file_literal(job, caller->source.file), caller->source.line);
    if (caller->function)
        return job_format(job, "host-function = %s\n", kernel_stem(job, caller->function));
    return caller->object ? job_format(job, "host-file = %s\n", file_literal(job, caller->object))
                          : "";
}

/* A library's kernel serves many places, so its rule also names the user's. */
static const char *rule_for(Job *job, const Finding *finding)
{
    const HostCall *call = &finding->call;
    SourceLine source = call->source.file ? call->source : finding->source;
    bool is_generic = finding_is_at_host_line(finding) || !source_is_users(source);
    if (is_generic && call->forward.file) /* one line calls backward() for a whole model */
        source = call->forward;
    const char *place = kernel_stem(job, finding->kernel), *conditions;
    if (source.file) {
        const char *file = file_literal(job, source.file);
        conditions = job_format(job, "kernel = %s\nfile = %s\n", place, file);
        place = file;
    } else {
        conditions = job_format(job, "kernel = %s\n", literal(job, finding->kernel));
    }
    if (source.file && source.line) {
        conditions = job_format(job, "%sline = %u\n", conditions, source.line);
        place = job_format(job, "%s:%u", place, source.line);
    }
    const HostFrame *caller = source_is_users(source) ? NULL : finding_caller(finding);
    if (caller)
        conditions = job_format(job, "%s%s", conditions, caller_conditions(job, caller));
    if (is_generic && finding->format && call->module)
        conditions = job_format(job, "%smodule = %s\n", conditions, literal(job, call->module));
    if (finding->format)
        conditions = job_format(job, "format = %s\n%s", literal(job, finding->format), conditions);
    const char *kind = literal(job, finding->kind),
               *name = job_format(job, "%s in %s", kind, place);
    return job_format(job, "[%.*s]\nkind = %s\n%s", (int)strcspn(name, "]"), name, kind,
                      conditions);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void keep_text(void *text)
{
    (void)text;
}

void suppressions_generate(Job *job, const Report *report, FILE *out)
{
    void *written = NULL; /* a search tree */
    VEC_EACH (finding, &report->findings) {
        if (finding->severity == SEVERITY_NOTE)
            continue;
        if (!written)
            fputs("# warpsan suppressions\nversion = " SUPPRESSIONS_VERSION "\n", out);
        const char *rule = rule_for(job, finding), **known = tsearch(rule, &written, by_text);
        if (!known)
            fail(job, REASON_OUT_OF_MEMORY, "out of memory");
        if (*known == rule)
            fprintf(out, "\n%s", rule);
    }
    if (written)
        fputs("\n# end of suppressions\n", out);
    tdestroy(written, keep_text);
}
