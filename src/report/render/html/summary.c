/* The head of the page, and what was and was not checked. */
#include "base/shell.h"
#include "report/document/tools.h"
#include "report/render/assessment.h"
#include "report/render/headline.h"
#include "report/render/html/sections.h"

static const char *outcome_text(const Page *page, const Assessment *assessment)
{
    size_t errors = findings_count(page->document, SEVERITY_ERROR),
           warnings = findings_count(page->document, SEVERITY_WARNING);
    if (errors || warnings)
        return job_format(page->job, "%s, %s", counted(page, errors, "error"),
                          counted(page, warnings, "warning"));
    if (!assessment->checked_anything)
        return "Nothing was checked";
    if (assessment->gaps.count)
        return "Not everything was checked";
    if (field_length(page->document, "remarks"))
        return "No errors or warnings, but see the remarks";
    return field_equals(page->document, "tool", "inspect") ? "Every listed kernel can be checked"
                                                           : "No errors or warnings";
}

/* The list that follows it says whether the report is incomplete. */
static void write_headline(const Page *page)
{
    Headline headline = headline_of(page->job, page->document);
    if (!headline.what)
        return;
    html(page, "<p class=headline>%s</p><dl class=headline>", headline.what);
    for (size_t i = 0; i < headline.count; i++)
        html_fact(page, headline.rows[i].label, headline.rows[i].text);
    html(page, "</dl>");
}

static void write_assessment(const Page *page)
{
    Assessment assessment = assess(page->job, page->document);
    size_t remarks = field_length(page->document, "remarks");
    bool is_clean = assessment.checked_anything && !assessment.gaps.count && !remarks &&
                    !findings_count(page->document, SEVERITY_WARNING);
    html(page, "<div id=verdict class=%s><h2>%s</h2>",
         findings_count(page->document, SEVERITY_ERROR) ? "error"
         : is_clean                                     ? "clean"
                                                        : "warning",
         outcome_text(page, &assessment));
    write_headline(page);
    html(page, "<ul>");
    VEC_EACH (gap, &assessment.gaps)
        html(page, "<li>%s", *gap);
    FIELD_EACH (remark, page->document, "remarks") {
        if (json_is_string(remark) && remark_index < MOST_ROWS)
            html(page, "<li>%s", json_string_value(remark));
    }
    if (field_count(page->document, "suppressed"))
        html(page, "<li>Suppressions took out %s.",
             counted(page, field_count(page->document, "suppressed"), "finding"));
    html(page, "</ul></div>\n");
}

static void write_figure(const Page *page, const char *term, const char *text)
{
    if (text)
        html(page, "<div><dt>%s</dt><dd>%s</dd></div>", term, text);
}

static void write_figures(const Page *page)
{
    const json_t *document = page->document, *coverage = json_object_get(document, "coverage");
    bool has_run = !field_equals(document, "tool", "inspect");
    html(page, "<dl class=figures>");
    if (json_is_object(coverage))
        write_figure(page,
                     !has_run                  ? "kernels that can be checked"
                     : only_rewrites(document) ? "kernels rewritten"
                                               : "kernels checked",
                     job_format(page->job, "%s of %s",
                                count_text(page, field_count(coverage, "checked")),
                                count_text(page, field_count(coverage, "kernels"))));
    if (has_run && json_is_integer(json_object_get(coverage, "launches")))
        write_figure(page, "launches", count_text(page, field_count(coverage, "launches")));
    write_figure(page, "device",
                 field_equals(document, "device", "cpu")
                     ? "CPU device"
                     : field_text_or(document, "device_name",
                                     field_equals(document, "device", "gpu") ? "GPU" : NULL));
    if (has_run)
        write_figure(page, "exit status", value_text(page, json_object_get(document, "exit_code")));
    html(page, "</dl>\n");
}

static void write_link(const Page *page, size_t count, const char *id, const char *text)
{
    if (count && text && field_length(page->document, "findings"))
        html(page, "<a href=\"#%s\">%s</a>", id, text);
}

/* To the sections that a long list of findings would hide. */
static void write_links(const Page *page)
{
    const json_t *document = page->document, *coverage = json_object_get(document, "coverage");
    html(page, "<nav>");
    EACH_SECTION (section)
        write_link(page, field_length(document, section->field.name), section->field.name,
                   section->link);
    write_link(page, field_length(coverage, "unchecked"), "unchecked", "Kernels without checks");
    write_link(page, field_length(coverage, "partly_checked"), "partly", "Kernels checked in part");
    html(page, "</nav>");
}

void html_summary(const Page *page)
{
    const json_t *document = page->document;
    html(page, "<header><h1>warpsan <b>%.100s</b></h1>", field_text_or(document, "tool", "report"));
    if (field_length(document, "command")) {
        html(page, "<p class=command><code>");
        FIELD_EACH (word, document, "command") {
            if (json_is_string(word))
                html(page, "%s ", shell_quote(page->job, json_string_value(word)));
        }
        html(page, "</code></p>");
    }
    if (!is_measurement(document))
        write_assessment(page);
    write_figures(page);
    write_links(page);
    html(page, "</header>\n");
}

static void write_unchecked(const Page *page, const json_t *coverage)
{
    html(page, "<section id=unchecked><h2>Kernels without checks</h2>");
    html_table_start(page, "kernel|#launches|reason|detail");
    FIELD_EACH (kernel, coverage, "unchecked") {
        if (kernel_index < MOST_ROWS)
            html(page, "<tr><td class=name>%s<td class=n>%s<td class=word>%s<td>%s\n",
                 field_text_or(kernel, "kernel", "?"),
                 count_text(page, field_count(kernel, "launches")),
                 field_text_or(kernel, "reason", "?"), field_text_or(kernel, "detail", ""));
    }
    html_table_end(page, field_length(coverage, "unchecked"));
    html(page, "</section>\n");
}

static void write_partly_checked(const Page *page, const json_t *coverage)
{
    html(page, "<section id=partly><h2>Kernels that were checked in part</h2>");
    html_table_start(page, "kernel|not checked: the results of");
    FIELD_EACH (kernel, coverage, "partly_checked") {
        const char *missing = value_text(page, json_object_get(kernel, "missing"));
        if (kernel_index < MOST_ROWS)
            html(page, "<tr><td class=name>%s<td>%s\n", field_text_or(kernel, "kernel", "?"),
                 missing ? missing : "?");
    }
    html_table_end(page, field_length(coverage, "partly_checked"));
    html(page, "</section>\n");
}

static void write_checked(const Page *page, const json_t *coverage)
{
    bool has_run = !field_equals(page->document, "tool", "inspect");
    html(page,
         "<details id=checked class=\"card apart\"%s><summary><span class=what>Kernels that %s"
         "</span><span class=tags>%s</span></summary>",
         has_run ? "" : " open",
         !has_run                        ? "can be checked"
         : only_rewrites(page->document) ? "were rewritten"
                                         : "were checked",
         count_text(page, field_length(coverage, "checked_kernels")));
    html_table_start(page, has_run ? "kernel|#launches|#skipped" : "kernel");
    FIELD_EACH (kernel, coverage, "checked_kernels") {
        if (kernel_index >= MOST_ROWS)
            continue;
        html(page, "<tr><td class=name>%s", field_text_or(kernel, "kernel", "?"));
        if (has_run)
            html(page, "<td class=n>%s<td class=n>%s",
                 count_text(page, field_count(kernel, "all_launches")),
                 count_text(page, field_count(kernel, "skipped_launches")));
    }
    html_table_end(page, field_length(coverage, "checked_kernels"));
    html(page, "</details>\n");
}

void html_coverage(const Page *page)
{
    const json_t *coverage = json_object_get(page->document, "coverage");
    if (field_length(coverage, "unchecked"))
        write_unchecked(page, coverage);
    if (field_length(coverage, "partly_checked"))
        write_partly_checked(page, coverage);
    if (field_length(coverage, "checked_kernels"))
        write_checked(page, coverage);
}
