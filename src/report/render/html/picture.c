#include "report/render/html/picture.h"

#include <unistr.h>

/* In pixels. All text has a fixed pitch, so that it can be cut to fit. */
enum {
    WIDTH = 420,
    MARGIN = 10,
    INDENT = 30,
    TRUNK = 12, /* from a box's left edge to the line that leaves it */
    LINE = 17,
    PADDING = 6,
    GAP = 9,
    BAND_TITLE = 24
};
#define PITCH 7.3

typedef struct {
    const TrailStep *step;
    const char *lines[4]; /* its title first */
    int line_count;
    int x, y, height;
    bool starts_band;
} Box;

void html_picture_shapes(const Page *page)
{
    html(page, "<svg class=shapes aria-hidden=true><marker id=arrow viewBox=\"0 0 8 8\" refX=8 "
               "refY=4 markerWidth=5 markerHeight=5 orient=auto><path d=\"M0 0L8 4L0 8z\"/>"
               "</marker></svg>\n");
}

/* At most: a letter beyond Latin and Cyrillic may come from a wider font. */
static int columns_of(ucs4_t character)
{
    if (character_is_active(character))
        return (int)strlen(character > 0xffff ? "\\U00000000" : "\\u0000");
    return character < 0x500 ? 1 : 2;
}

static const char *fitted(const Page *page, const char *text, int width)
{
    int room = (int)(width / PITCH);
    const uint8_t *at = (const uint8_t *)text, *next;
    for (ucs4_t character; (next = u8_next(&character, at)); at = next) {
        room -= columns_of(character);
        if (room < (*next != 0))
            return job_format(page->job, "%.*s\u2026", (int)(at - (const uint8_t *)text), text);
    }
    return text;
}

static const char *band_title(const Page *page, const TrailStep *step)
{
    uint64_t launch = field_count(step->place, "launch");
    if (step->kind == STEP_SOURCE)
        return "earlier";
    if (!field_text(step->place, "kernel"))
        return "on the host";
    return job_format(page->job, "launch %lu: %s", launch, kernel_label(page->job, step->place));
}

static Box make_box(const Page *page, const TrailStep *step)
{
    const char *lines[] = {step->title, step->detail, short_place(page, step->place), step->doubt};
    Box box = {step, .x = MARGIN + INDENT * (int)step->depth};
    for (size_t i = 0; i < COUNT(lines); i++)
        if (lines[i] && *lines[i])
            box.lines[box.line_count++] = lines[i];
    box.height = 2 * PADDING + LINE * box.line_count;
    return box;
}

/* Gives the picture's height. */
static int lay_out(const Page *page, const Trail *trail, Box *boxes)
{
    const char *band = NULL;
    int y = 0;
    for (size_t i = 0; i < trail->count; i++) {
        const char *title = band_title(page, &trail->steps[i]);
        Box *box = &boxes[i];
        *box = make_box(page, &trail->steps[i]);
        box->starts_band = !band || strcmp(title, band) != 0;
        box->y = y + (box->starts_band ? BAND_TITLE + (band ? GAP : 0) : 0);
        y = box->y + box->height + GAP;
        band = title;
    }
    return y;
}

static void draw_band(const Page *page, const Box *first, const Box *end)
{
    const Box *last = first;
    while (last + 1 < end && !last[1].starts_band)
        last++;
    int top = first->y - BAND_TITLE;
    html(page, "<rect class=band y=%d width=%d height=%d rx=8 />", top, WIDTH,
         last->y + last->height + GAP - top);
    html(page, "<text class=quiet x=%d y=%d>%s</text>", first->x, top + LINE - 1,
         fitted(page, band_title(page, first->step), WIDTH - MARGIN - first->x));
}

static void draw_arrow(const Page *page, const Box *boxes, const Box *box)
{
    const Box *parent = box;
    while (parent > boxes && parent->step->depth >= box->step->depth)
        parent--;
    html(page, "<path class=\"way%s\" d=\"M%d %dV%dH%d\"/>", box->step->doubt ? " doubted" : "",
         parent->x + TRUNK, parent->y + parent->height, box->y + PADDING + LINE / 2, box->x);
}

static void draw_box(const Page *page, const Trail *trail, const Box *box, const bool *is_listed)
{
    const TrailStep *step = box->step;
    bool is_link = step->finding && is_listed[step->finding - 1];
    int width = WIDTH - MARGIN - box->x;
    if (is_link)
        html(page, "<a href=\"#f%zu\">", step->finding);
    html(page, "<g class=\"%s%s\"><rect x=%d y=%d width=%d height=%d rx=6 />",
         step_class(trail, step), step == &trail->steps[trail->own] ? " own" : "", box->x, box->y,
         width, box->height);
    for (int i = 0; i < box->line_count; i++)
        html(page, "<text x=%d y=%d>%s</text>", box->x + MARGIN, box->y + PADDING + LINE * i + 13,
             fitted(page, box->lines[i], width - 2 * MARGIN));
    html(page, is_link ? "</g></a>" : "</g>");
}

void html_picture(const Page *page, const Trail *trail, const bool *is_listed)
{
    Box boxes[MOST_STEPS];
    int height = lay_out(page, trail, boxes);
    const Box *end = boxes + trail->count;
    html(page, "<svg class=picture viewBox=\"0 0 %d %d\" aria-label=\"From birth to fate\">", WIDTH,
         height);
    for (const Box *box = boxes; box < end; box++)
        if (box->starts_band)
            draw_band(page, box, end);
    for (const Box *box = boxes; box < end; box++) {
        if (box->step->depth)
            draw_arrow(page, boxes, box);
        draw_box(page, trail, box, is_listed);
    }
    html(page, "</svg>\n");
}
