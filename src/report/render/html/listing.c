#include "report/render/html/listing.h"

#include "report/document/callers.h"
#include "report/render/inlined.h"

#include <stdlib.h>

enum {
    MOST_SASS_LINES = 32,
    MOST_FRAMES = 128
};

static bool share_file(const TrailStep *a, const TrailStep *b)
{
    return !strcmp(field_text_or(a->place, "file", ""), field_text_or(b->place, "file", ""));
}

static unsigned line_of(const TrailStep *step)
{
    return place_source(step->place).line;
}

static int by_line(const void *left, const void *right)
{
    const TrailStep *a = *(const TrailStep *const *)left, *b = *(const TrailStep *const *)right;
    return line_of(a) != line_of(b) ? (line_of(a) > line_of(b) ? 1 : -1) : (a > b) - (a < b);
}

static void write_annotation(const Page *page, const Trail *trail, const TrailStep *step)
{
    const json_t *own = trail->steps[trail->own].place;
    uint64_t launch = field_count(step->place, "launch");
    bool is_titled = step->kind != STEP_PLACE || !step->detail;
    html(page, "<p class=\"said %s\">", step_class(trail, step));
    if (is_titled)
        html(page, step->detail ? "<b>%.800s:</b> " : "<b>%.800s</b>", step->title);
    html(page, "%.4000s", step->detail ? step->detail : "");
    if (launch && launch != field_count(own, "launch") && field_text(step->place, "kernel"))
        html(page, " <i>in launch %lu, %s</i>", launch, kernel_label(page->job, step->place));
    if (step->doubt)
        html(page, " <i>(%s)</i>", step->doubt);
    html(page, "</p>");
}

static void write_line(const Page *page, SourceLine source, bool is_marked)
{
    const char *text = source_text(page->document, source);
    if (text || (is_marked && source.line))
        html(page, "<p class=\"line%s\"><b>%u</b><code>%.2000s</code></p>",
             is_marked ? " marked" : "", source.line, text ? text : "");
}

/* The steps are of one file, by rising line. */
static void write_file(const Page *page, const Trail *trail, const TrailStep *const *steps,
                       size_t count, unsigned context)
{
    const char *file = place_source(steps[0]->place).file;
    html(page, "<div class=listing><h4>%.4096s</h4>", file ? file : "Without a source line");
    unsigned shown = 0;
    for (size_t i = 0; i < count;) {
        unsigned line = line_of(steps[i]), first = MAX(line - MIN(line, context), shown + 1);
        if (shown && first > shown + 1)
            html(page, "<hr>");
        for (uint64_t at = first; at <= line; at++)
            write_line(page, (SourceLine){file, (unsigned)at}, at == line);
        for (; i < count && line_of(steps[i]) == line; i++)
            write_annotation(page, trail, steps[i]);
        shown = line ? MIN(line + context, i < count ? line_of(steps[i]) - 1 : UINT32_MAX) : 0;
        for (uint64_t at = line + 1ULL; at <= shown; at++)
            write_line(page, (SourceLine){file, (unsigned)at}, false);
    }
    html(page, "</div>\n");
}

void html_source(const Page *page, const Trail *trail, unsigned context)
{
    bool is_shown[MOST_STEPS] = {0};
    for (size_t turn = 0; turn < trail->count; turn++) {
        const TrailStep *first = &trail->steps[(trail->own + turn) % trail->count],
                        *steps[MOST_STEPS];
        size_t count = 0;
        for (size_t i = 0; i < trail->count; i++) {
            const TrailStep *step = &trail->steps[i];
            bool is_drawn = context && trail->follows_value && !step->detail &&
                            !place_source(step->place).file; /* the picture says it all */
            if (is_shown[i] || is_drawn || !share_file(first, step))
                continue;
            is_shown[i] = true;
            steps[count++] = step;
        }
        qsort(steps, count, sizeof(const TrailStep *), by_line);
        if (count)
            write_file(page, trail, steps, count, context);
    }
    html_left_out(page, trail->left_out);
}

typedef struct {
    unsigned long offset, line;
    const char *text;
} Instruction;

static size_t read_sass(const Page *page, const json_t *place, Instruction *instructions)
{
    char *rest = job_format(page->job, "%.8000s", field_text_or(place, "sass", ""));
    size_t count = 0;
    for (char *text; count < MOST_SASS_LINES && (text = strsep(&rest, "\n")) && *text; count++) {
        instructions[count].offset = strtoul(text, &text, 16);
        instructions[count].line = strtoul(text, &text, 10);
        instructions[count].text = text + (*text == ' ');
    }
    if (!count)
        instructions[count++] =
            (Instruction){field_count(place, "offset"), 0, field_text_or(place, "instruction", "")};
    return count;
}

static void write_sass(const Page *page, const Trail *trail, const TrailStep *step)
{
    /* Whoever reads a line of Python did not write the kernel. */
    bool is_open = step == &trail->steps[trail->own] && !finding_is_at_host_line(step->place);
    Instruction instructions[MOST_SASS_LINES];
    const Instruction *end = instructions + read_sass(page, step->place, instructions);
    uint64_t offset = field_count(step->place, "offset");
    bool has_lines = false; /* the kernel's lines are of no use beside a line of Python */
    for (const Instruction *each = instructions; each < end; each++)
        has_lines |= each->offset == offset && each->line && each->line == line_of(step);
    html(page, "<details class=\"sass %s\"%s><summary>%.800s <code>%.400s</code></summary><pre>",
         step_class(trail, step), is_open ? " open" : "", step->title,
         field_text_or(step->place, "instruction", ""));
    for (const Instruction *each = instructions; each < end; each++) {
        html(page, each->offset == offset ? "<mark><i>%04lx" : "<i>%04lx", each->offset);
        if (has_lines)
            html(page, " %10s", each->line ? job_format(page->job, "line %lu", each->line) : "");
        html(page, each->offset == offset ? "</i>  %.400s</mark>" : "</i>  %.400s\n", each->text);
    }
    html(page, "</pre></details>\n");
}

void html_sass(const Page *page, const Trail *trail)
{
    bool has_heading = false;
    for (size_t i = 0; i < trail->count; i++) {
        if (!field_text(trail->steps[i].place, "instruction"))
            continue;
        if (!has_heading)
            html(page, "<h3>SASS</h3>");
        has_heading = true;
        write_sass(page, trail, &trail->steps[i]);
    }
}

static void write_frame(const Page *page, const json_t *frame, const char *function)
{
    SourceLine source = place_source(frame);
    const char *text = source_text(page->document, source);
    html(page, "<li><b>%.1000s</b> <span class=quiet>%s</span>", function,
         source.file ? long_place(page, frame) : field_text_or(frame, "object", ""));
    if (text)
        html(page, "<code>%.2000s</code>", text + strspn(text, " \t"));
}

static void write_device_stack(const Page *page, const json_t *finding, const json_t *place)
{
    size_t frames = field_length(place, "device_stack");
    if (!inlined_phrases(page->job, finding, place, false).count)
        return;
    html(page, "<h3>On the device, innermost first");
    if (place != finding)
        html(page, " (%.100s, %s)", field_text_or(place, "role", "related"),
             short_place(page, place));
    html(page, "</h3><ol class=\"stack device\">");
    FIELD_EACH (frame, place, "device_stack") {
        if (frame_index < MOST_FRAMES)
            write_frame(page, frame,
                        job_format(page->job, "%s%s",
                                   short_name(page->job, field_text_or(frame, "function", "?")),
                                   field_is_true(frame, "inlined") ? " (inlined)" : ""));
    }
    html(page, "</ol>\n");
    html_left_out(page, frames - MIN(frames, MOST_FRAMES));
}

void html_device_stacks(const Page *page, const json_t *finding)
{
    write_device_stack(page, finding, finding);
    FIELD_EACH (place, finding, "related") {
        if (place_index < MOST_STEPS)
            write_device_stack(page, finding, place);
    }
}

void html_stack(const Page *page, const json_t *finding)
{
    const json_t *forward = json_object_get(finding, "forward");
    size_t frames = field_length(finding, "host_stack");
    if (frames) {
        html(page, "<h3>On the host, innermost first</h3><ol class=stack>");
        FIELD_EACH (frame, finding, "host_stack") {
            if (frame_index < MOST_FRAMES)
                write_frame(page, frame, field_text_or(frame, "function", "?"));
        }
        html(page, "</ol>\n");
        html_left_out(page, frames - MIN(frames, MOST_FRAMES));
    }
    if (place_source(forward).file) {
        html(page, "<h3>In the backward pass of</h3><ul class=stack>");
        write_frame(page, forward, "forward");
        html(page, "</ul>\n");
    }
}
