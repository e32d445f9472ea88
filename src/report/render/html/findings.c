#include "report/document/excerpts.h"
#include "report/document/tools.h"
#include "report/render/html/listing.h"
#include "report/render/html/picture.h"
#include "report/render/html/sections.h"

enum {
    OPEN_FINDINGS = 5,
    FULL_FINDINGS = 1000, /* the others have no picture, SASS or lines around their own */
    LISTED_FINDINGS = 20000,
    MOST_FACTS = 64
};

/* Whether the field is shown in another way than as a plain fact. */
static bool is_told_elsewhere(const char *key)
{
    static const char *const keys[] = {
        "kind",   "severity", "format", "origin",        "title",     "offset",      "instruction",
        "sass",   "file",     "line",   "count",         "operation", "count_exact", "operands",
        "role",   "details",  "note",   "remedy",        "advice",    "block",       "thread",
        "pid",    "launch",   "value",  "schedule",      "kernel",    "share",       "step",
        "weight", "rank",     "ranks",  "pools_related", "inferred",  "last_step",   "provisional",
        "symbol", "op"};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (!strcmp(key, keys[i]))
            return true;
    return false;
}

static void write_provenance(const Page *page, const json_t *from)
{
    html_fact(page, "loaded from", field_text(from, "address"));
    FIELD_EACH (launch, from, "launches") {
        if (launch_index < MOST_FACTS)
            html_fact(page, launch_index ? "or by" : "perhaps written by",
                      job_format(page->job, "launch %lu, %s (%s)", field_count(launch, "launch"),
                                 kernel_label(page->job, launch),
                                 field_text_or(launch, "why", "?")));
    }
}

static void write_facts(const Page *page, const json_t *finding, const Trail *trail)
{
    const char *block = value_text(page, json_object_get(finding, "block"));
    const char *thread = value_text(page, json_object_get(finding, "thread"));
    html(page, "<dl class=facts>");
    html_fact(page, "kernel", field_text(finding, "kernel"));
    html_fact(page, "operation", field_text(finding, "op"));
    html_fact(page, "tensor", tensor_text(page->job, finding));
    if (trail->follows_value && block && thread)
        html_fact(page, "first in",
                  job_format(page->job, "block (%s), thread (%s)", block, thread));
    if (field_length(finding, "ranks") > 1)
        html_fact(page, "as seen in rank", value_text(page, json_object_get(finding, "rank")));
    write_provenance(page, json_object_get(finding, "came_from"));
    const char *key;
    json_t *value;
    size_t shown = 0;
    json_object_foreach ((json_t *)finding, key, value) {
        if (is_told_elsewhere(key) || shown++ >= MOST_FACTS)
            continue;
        char *term = job_format(page->job, "%.60s", key);
        for (char *at = term; (at = strchr(at, '_'));)
            *at = ' ';
        html_fact(page, term, value_text(page, value));
    }
    if (field_count(finding, "pid"))
        html_fact(page, "process", value_text(page, json_object_get(finding, "pid")));
    html(page, "</dl>\n");
}

static void write_heading(const Page *page, const json_t *finding, const Trail *trail)
{
    const char *kernel = kernel_label_among(page->job, page->labels, finding);
    uint64_t count = field_count(finding, "count");
    html(page, "<summary><span class=badge>%s</span><span class=what><b>%s</b>",
         severity_name(finding_severity(finding)), finding_title(page->job, finding));
    if (*kernel)
        html(page, " in <code>%s</code>", kernel);
    html(page, "</span><span class=tags>");
    if (place_source(finding).file)
        html(page, "<code>%s</code> ", short_place(page, finding));
    if (field_length(finding, "ranks"))
        html(page, "<span>%s</span> ", ranks_text(page->job, finding, "ranks"));
    if (field_is_true(finding, "inferred"))
        html(page, "<span>" INFERRED "</span> ");
    uint64_t step = field_count(finding, "step"), last_step = field_count(finding, "last_step");
    if (step && last_step > step)
        html(page, "<span>steps %lu to %lu</span> ", step, last_step);
    else if (step)
        html(page, "<span>step %lu</span> ", step);
    if (field_count(finding, "launch"))
        html(page, "<span>launch %lu</span> ", field_count(finding, "launch"));
    if (trail->follows_value || count > 1)
        html(page, "<span>%s%s</span> ",
             json_is_false(json_object_get(finding, "count_exact")) ? "at least " : "",
             counted(page, count, "time"));
    if (json_is_number(json_object_get(finding, "share"))) {
        html(page, "<span>%.1f%% of %s ", 100 * field_number(finding, "share"),
             field_is_given(finding, "elements") ? "the elements" : "its kernel");
        html_bar(page, field_number(finding, "share"));
        html(page, "</span>");
    }
    html(page, "</span></summary>\n");
}

static void write_details(const Page *page, const json_t *finding)
{
    if (field_text(finding, "note"))
        html(page, "<p class=detail>Only a note: %s</p>", field_text(finding, "note"));
    FIELD_EACH (line, finding, "details") {
        if (json_is_string(line) && line_index < MOST_FACTS)
            html(page, "<p class=detail>%s</p>", json_string_value(line));
    }
}

static void write_finding(const Page *page, const Causes *causes, size_t index,
                          const bool *is_listed)
{
    const json_t *finding = json_array_get(causes->findings, index);
    const Trail *trail = trail_of(page->job, causes, index);
    bool is_full = index < FULL_FINDINGS;
    bool is_open = index < OPEN_FINDINGS && finding_severity(finding) != SEVERITY_NOTE;
    html(page, "<details class=\"finding %s\" id=f%zu%s>", severity_name(finding_severity(finding)),
         index + 1, is_open ? " open" : "");
    write_heading(page, finding, trail);
    html(page, "<div class=body><div>");
    if (is_full && trail->follows_value)
        html_picture(page, trail, is_listed);
    write_details(page, finding);
    write_facts(page, finding, trail);
    html(page, "</div><div>");
    html_source(page, trail, is_full ? EXCERPT_CONTEXT : 0);
    html_device_stacks(page, finding);
    html_stack(page, finding);
    if (is_full)
        html_sass(page, trail);
    html(page, "</div></div></details>\n");
}

static void write_kinds(const Page *page)
{
    size_t *counts = NEW(page->job, size_t, kind_count());
    FIELD_EACH (finding, page->document, "findings")
        counts[kind_index(finding)]++;
    html(page, "<details class=aside><summary>What these findings mean</summary><dl class=kinds>");
    for (size_t i = 0; i < kind_count(); i++)
        if (counts[i])
            html(page, "<dt>%s (%s)</dt><dd>%s %s</dd>", kind_at(i)->summary,
                 count_text(page, counts[i]), kind_at(i)->meaning, kind_at(i)->advice);
    html(page, "</dl></details>\n");
}

/* The script shows it. */
static void write_filter(const Page *page)
{
    size_t counts[SEVERITY_NOTE + 1] = {0};
    FIELD_EACH (finding, page->document, "findings")
        counts[finding_severity(finding)]++;
    html(page, "<div id=filter hidden><input type=search aria-label=Filter "
               "placeholder=\"Filter by kernel, file, kind or module\">");
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++) {
        bool is_shown = severity != SEVERITY_NOTE || !(counts[0] + counts[1]);
        if (counts[severity])
            html(page, "<label><input type=checkbox name=%s%s> %s</label>", severity_name(severity),
                 is_shown ? " checked" : "",
                 counted(page, counts[severity], severity_name(severity)));
    }
    html(page, "<button name=open>Open all</button><button name=close>Close all</button>"
               "</div><p id=shown class=quiet role=status></p>\n");
}

/* The gravest, by index. */
static const bool *choose_listed(const Page *page, const Causes *causes)
{
    bool *is_listed = NEW(page->job, bool, causes->count);
    size_t count = 0;
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++) {
        FIELD_EACH (finding, page->document, "findings") {
            if (finding_severity(finding) == severity && count++ < LISTED_FINDINGS)
                is_listed[finding_index] = true;
        }
    }
    return is_listed;
}

void html_findings(const Page *page)
{
    Causes causes = causes_open(page->job, page->document);
    if (!causes.count)
        return;
    html(page, "<section id=findings><h2>Findings</h2>\n");
    html_picture_shapes(page);
    write_kinds(page);
    write_filter(page);
    const json_t *labels = labels_apart(page->job, page->document);
    const bool *is_listed = choose_listed(page, &causes);
    for (size_t i = 0; i < causes.count; i++) {
        Job scratch = {0};
        if (is_listed[i])
            write_finding(&(Page){&scratch, page->out, page->document, labels}, &causes, i,
                          is_listed);
        job_release(&scratch);
    }
    html_left_out(page, causes.count - MIN(causes.count, LISTED_FINDINGS));
    html(page, "</section>\n");
}
