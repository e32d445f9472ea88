#include "report/render/headline.h"

#include "report/document/callers.h"
#include "report/document/excerpts.h"
#include "report/document/tools.h"
#include "report/render/inlined.h"
#include "report/render/trail.h"

#include <ctype.h>

enum {
    LONGEST_CHAIN = 8 /* of causes, which may go round in a circle */
};

/* The error or warning at the start of the chain that led to this finding. */
static size_t origin_of(const json_t *findings, size_t index)
{
    size_t origin = index;
    for (unsigned depth = 0; depth < LONGEST_CHAIN; depth++) {
        size_t cause = finding_led_by(findings, origin);
        if (!cause || finding_is_note(json_array_get(findings, cause - 1)))
            return origin;
        origin = cause - 1;
    }
    return index;
}

/* 1 + the index of the origin of the first of the gravest findings, or 0. Those whose origin is
   `passed`, in the same form, do not count. */
static size_t gravest_origin(const json_t *findings, size_t passed)
{
    for (Severity severity = SEVERITY_ERROR; severity < SEVERITY_NOTE; severity++) {
        EACH_ITEM (finding, findings) {
            size_t origin = origin_of(findings, finding_index) + 1;
            if (finding_severity(finding) == severity && origin != passed)
                return origin;
        }
    }
    return 0;
}

static const char *file_and_line(const HeadlineDraft *draft, SourceLine source)
{
    const char *directory = field_text_or(draft->document, "directory", "");
    size_t length = strlen(directory);
    bool is_inside =
        length && !strncmp(source.file, directory, length) && source.file[length] == '/';
    return job_format(draft->job, "%.1000s%s%.0u", source.file + (is_inside ? length + 1 : 0),
                      source.line ? ":" : "", source.line);
}

const char *headline_place(const HeadlineDraft *draft, const json_t *object)
{
    SourceLine source = place_source(object);
    if (!source.file)
        return "";
    return source.line && field_equals(draft->finding, "file", source.file)
               ? job_format(draft->job, " on line %u", source.line)
               : job_format(draft->job, " at %s", file_and_line(draft, source));
}

const char *headline_doubt(const json_t *object)
{
    return is_inferred(object) ? " (inferred)" : "";
}

const char *headline_detail(const HeadlineDraft *draft, const char *start)
{
    FIELD_EACH (detail, draft->finding, "details") {
        const char *text = json_string_value(detail);
        if (text && !strncmp(text, start, strlen(start)))
            return text + strlen(start);
    }
    return NULL;
}

/* Appends `lead` and the text after a comma, unless the text is null or empty. */
static void extend(Job *job, const char **phrase, const char *lead, const char *text)
{
    if (text && *text)
        *phrase = job_format(job, "%s%s%s%.1100s", *phrase, **phrase ? ", " : "", lead, text);
}

static const char *when_text(Job *job, const json_t *finding)
{
    uint64_t step = field_count(finding, "step"), last = finding_last_step(finding);
    const char *text = "";
    if (step)
        text = last > step ? job_format(job, ", first in step %lu and last in step %lu", step, last)
                           : job_format(job, ", in step %lu", step);
    else if (field_count(finding, "launch"))
        text = job_format(job, ", in launch %lu", field_count(finding, "launch"));
    return field_length(finding, "ranks")
               ? job_format(job, "%s, on rank %lu", text, field_count(finding, "rank"))
               : text;
}

static const char *where_text(const HeadlineDraft *draft)
{
    Job *job = draft->job;
    const json_t *finding = draft->finding;
    SourceLine source = place_source(finding),
               forward = place_source(json_object_get(finding, "forward"));
    const char *text = source.file ? file_and_line(draft, source) : "";
    extend(job, &text, "in ", field_text(finding, "op"));
    extend(job, &text, "in ", inlined_helper(job, finding));
    /* A framework's kernel means less to its user than the operation does. */
    if (!field_text(finding, "op") && !field_text(finding, "module"))
        extend(job, &text, "in kernel ", kernel_label(job, finding));
    extend(job, &text, "in module ", field_text(finding, "module"));
    if (forward.file)
        extend(job, &text, "in the backward pass of ", file_and_line(draft, forward));
    return text;
}

/* A line that starts a whole backward pass tells nothing, so the forward line stands in. */
static HeadlineRow code_row(const HeadlineDraft *draft)
{
    SourceLine source = place_source(draft->finding);
    SourceLine forward = place_source(json_object_get(draft->finding, "forward"));
    const char *text = source.file ? source_text(draft->document, source) : NULL;
    bool starts_pass = text && (strstr(text, "backward(") || strstr(text, "grad("));
    if (forward.file && starts_pass && source_text(draft->document, forward))
        text = source_text(draft->document, source = forward);
    if (!text)
        return (HeadlineRow){0};
    return (HeadlineRow){job_format(draft->job, "line %u", source.line),
                         text + strspn(text, " \t")};
}

static const char *others_text(const HeadlineDraft *draft)
{
    Job *job = draft->job;
    const json_t *findings = draft->causes->findings;
    size_t next = gravest_origin(findings, draft->index + 1), origins = 0;
    if (!next)
        return NULL;
    EACH_ITEM (finding, findings)
        origins += !finding_is_note(finding) && origin_of(findings, finding_index) == finding_index;
    const json_t *other = json_array_get(findings, next - 1);
    const char *text = job_format(job, "%s%s%s", finding_title(job, other), headline_doubt(other),
                                  headline_place(draft, other));
    extend(job, &text, "in module ", field_text(other, "module"));
    if (!finding_is_at_host_line(other) &&
        strcmp(kernel_label(job, other), kernel_label(job, draft->finding)) != 0)
        extend(job, &text, "in kernel ", kernel_label(job, other));
    text = job_format(job, "%s%s", text, when_text(job, other));
    return origins > 2 ? job_format(job, "%s; and %zu more below", text, origins - 2) : text;
}

/* A kind's advice is a sentence. */
static const char *as_phrase(Job *job, const char *sentence)
{
    char *phrase = job_format(job, "%s", sentence);
    size_t length = strlen(phrase);
    if (length && phrase[length - 1] == '.')
        phrase[length - 1] = '\0';
    if (length > 1 && islower((unsigned char)phrase[1]))
        phrase[0] = (char)tolower((unsigned char)phrase[0]);
    return phrase;
}

static void word_draft(HeadlineDraft *draft)
{
    const char *operation = operation_text(draft->job, draft->finding, NULL);
    const ToolReport *tool = tool_report(field_text_or(draft->document, "tool", ""));
    draft->what = finding_title(draft->job, draft->finding);
    draft->circumstance = (HeadlineRow){"seen", operation};
    draft->remedy = as_phrase(draft->job, kind_of(draft->finding)->advice);
    if (tool->word_headline)
        tool->word_headline(draft);
}

Headline headline_of(Job *job, const json_t *document)
{
    Causes causes = causes_open(job, document);
    size_t origin = gravest_origin(causes.findings, 0);
    if (!origin)
        return (Headline){0};
    const json_t *finding = json_array_get(causes.findings, origin - 1);
    HeadlineDraft draft = {job, document, finding, &causes, origin - 1};
    word_draft(&draft);
    Headline headline = {job_format(job, "%.1000s%s%s", draft.what, when_text(job, finding),
                                    field_is_true(finding, "inferred") ? " (" INFERRED ")" : "")};
    const HeadlineRow rows[HEADLINE_ROWS] = {{"where", where_text(&draft)},
                                             code_row(&draft),
                                             draft.circumstance,
                                             draft.outcome,
                                             {"usual remedy", draft.remedy},
                                             {"also", others_text(&draft)}};
    for (const HeadlineRow *row = rows; row < rows + HEADLINE_ROWS; row++)
        if (row->text && *row->text)
            headline.rows[headline.count++] = *row;
    return headline;
}
