/* The outcomes of `litmus`. */
#include "report/render/html/sections.h"

enum {
    OPEN_TESTS = 10
};

static void write_outcome(const Page *page, const json_t *outcome, uint64_t runs)
{
    bool is_observed = field_is_true(outcome, "observed");
    double share = (double)field_count(outcome, "count") / (double)MAX(runs, 1);
    html(page, "<tr class=%s><td class=n>%s<td class=n>%.3g%%<td>", is_observed ? "split" : "whole",
         count_text(page, field_count(outcome, "count")), 100 * share);
    html_bar(page, share);
    html(page, "<td class=word>%s<td class=code>", is_observed ? "observed" : "");
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(outcome, "values"), name, value)
        html(page, "%s=%lld ", name, json_integer_value(value));
    html(page, "\n");
}

static void write_test(const Page *page, const json_t *test, bool is_open)
{
    const char *skipped = field_text(test, "skipped");
    uint64_t runs = field_count(test, "runs"), observed = field_count(test, "observed");
    const char *seen = field_equals(test, "quantifier", "forall") ? "broken" : "observed";
    html(page,
         "<details class=\"card %s\"%s><summary><span class=badge>%s</span><span class=what><b>%s"
         "</b> <code>%s</code></span><span class=tags>",
         observed && !skipped ? "warning" : "note", is_open ? " open" : "",
         skipped    ? "skipped"
         : observed ? seen
                    : "not seen",
         field_text_or(test, "name", ""), field_text_or(test, "file", ""));
    if (skipped) {
        html(page, "</span></summary><p class=detail>%s</p></details>\n", skipped);
        return;
    }
    html(page, "<span>%s: %s in %s of %s</span></span></summary>",
         field_text_or(test, "quantifier", "?"), seen, count_text(page, observed),
         counted(page, runs, "run"));
    html_table_start(page, "#runs|#share|||outcome");
    FIELD_EACH (outcome, test, "outcomes") {
        if (outcome_index < MOST_ROWS)
            write_outcome(page, outcome, runs);
    }
    html_table_end(page, field_length(test, "outcomes"));
    if (field_count(test, "unfinished"))
        html(page, "<p class=detail>%s more gave up in a loop.</p>",
             count_text(page, field_count(test, "unfinished")));
    html(page, "</details>\n");
}

void html_litmus(const Page *page)
{
    size_t count = field_length(page->document, "tests"), skipped = 0, observed = 0;
    if (!count)
        return;
    FIELD_EACH (test, page->document, "tests") {
        skipped += field_text(test, "skipped") != NULL;
        observed += field_count(test, "observed") != 0;
    }
    html(page,
         "<section id=tests class=profile><h2>Tests</h2><p>%zu ran %s stress, %zu observed, %zu "
         "skipped. This shows what the device did, not what the memory model allows.</p>\n",
         count - skipped, field_is_true(page->document, "stress") ? "with" : "without", observed,
         skipped);
    FIELD_EACH (test, page->document, "tests")
        write_test(page, test, count <= OPEN_TESTS);
    html(page, "</section>\n");
}
