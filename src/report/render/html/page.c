#include "report/render/html/page.h"

#include <math.h>

enum {
    LONGEST_TEXT = 16384,
    LONGEST_ARRAY = 256
};

static void write_text(FILE *out, const char *text)
{
    const char *end = text + strnlen(text, LONGEST_TEXT);
    while (text < end) {
        size_t plain = MIN(strcspn(text, "&<>\"'"), (size_t)(end - text));
        write_inert_part(out, text, plain);
        text += plain;
        if (text < end)
            fprintf(out, "&#%d;", *text++);
    }
    fputs(*end ? "..." : "", out);
}

void html(const Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped(page->out, write_text, format, arguments);
    va_end(arguments);
}

const char *count_text(const Page *page, uint64_t count)
{
    return count < 1000
               ? job_format(page->job, "%lu", count)
               : job_format(page->job, "%s,%03lu", count_text(page, count / 1000), count % 1000);
}

const char *counted(const Page *page, uint64_t count, const char *noun)
{
    const char *ending = count == 1 ? "" : noun[strlen(noun) - 1] == 'h' ? "es" : "s";
    return job_format(page->job, "%s %s%s", count_text(page, count), noun, ending);
}

static const char *scalar_text(const Page *page, const json_t *value)
{
    if (json_is_integer(value))
        return job_format(page->job, "%lld", json_integer_value(value));
    if (json_is_real(value))
        return job_format(page->job, "%.4g", json_real_value(value));
    return !json_is_boolean(value) ? json_string_value(value) : json_is_true(value) ? "yes" : "no";
}

const char *value_text(const Page *page, const json_t *value)
{
    if (!json_is_array(value))
        return scalar_text(page, value);
    Buffer text = {0};
    for (size_t i = 0; i < json_array_size(value) && i <= LONGEST_ARRAY; i++) {
        const char *item = i < LONGEST_ARRAY ? scalar_text(page, json_array_get(value, i)) : "...";
        if (!item)
            return NULL;
        buffer_append(page->job, &text, ", ", i ? 2 : 0);
        buffer_append(page->job, &text, item, strlen(item));
    }
    buffer_append(page->job, &text, "", 1);
    return (const char *)text.items;
}

static const char *place_text(const Page *page, const char *file, unsigned line)
{
    return job_format(page->job, "%.4096s%s%.0u", file, line ? ":" : "", line);
}

const char *short_place(const Page *page, const json_t *object)
{
    SourceLine source = place_source(object);
    return source.file ? place_text(page, basename(source.file), source.line) : "";
}

const char *long_place(const Page *page, const json_t *object)
{
    SourceLine source = place_source(object);
    return source.file ? place_text(page, source.file, source.line) : "";
}

const char *step_class(const Trail *trail, const TrailStep *step)
{
    static const char *const classes[] = {[STEP_SOURCE] = "source",
                                          [STEP_BIRTH] = "birth",
                                          [STEP_ESCAPE] = "escape",
                                          [STEP_KILL] = "kill",
                                          [STEP_PLACE] = "related"};
    if (step->kind == STEP_PLACE && step == &trail->steps[trail->own])
        return severity_name(finding_severity(step->place));
    return classes[step->kind];
}

void html_fact(const Page *page, const char *term, const char *text)
{
    if (text && *text)
        html(page, "<dt>%s</dt><dd>%s</dd>", term, text);
}

void html_bar(const Page *page, double share)
{
    /* What is not nothing stays visible. */
    html(page, "<svg class=bar aria-hidden=true><rect height=\"100%%\" width=\"%.1f%%\"/></svg>",
         share > 0 ? fmax(100 * fmin(share, 1), 1.5) : 0);
}

void html_table_start(const Page *page, const char *columns)
{
    html(page, "<div class=scroll><table><thead><tr>");
    for (char *rest = job_format(page->job, "%s", columns), *name; (name = strsep(&rest, "|"));)
        html(page, *name == '#' ? "<th class=n>%s" : "<th>%s", name + (*name == '#'));
    html(page, "<tbody>\n");
}

void html_table_end(const Page *page, size_t rows)
{
    html(page, "</table></div>\n");
    html_left_out(page, rows - MIN(rows, MOST_ROWS));
}

void html_left_out(const Page *page, size_t count)
{
    if (count)
        html(page, "<p class=quiet>The JSON report has %s more.</p>\n", count_text(page, count));
}
