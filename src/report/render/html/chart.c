#include "report/render/html/chart.h"

#include <math.h>
#include <unistr.h>

/* In pixels. */
enum {
    WIDTH = 520,
    HEIGHT = 250,
    LEFT = 52,
    RIGHT = 504,
    TOP = 28,
    BOTTOM = 206,
    LETTER = 9,
    MOST_TICKS = 5
};
#define LARGEST_VALUE 1e30

typedef struct {
    double low, high, step; /* as powers of ten on a logarithmic axis */
    bool is_logarithmic;
} Axis;

void chart_open(const Page *page, Chart *chart, size_t count)
{
    chart->count = count;
    chart->labels = NEW(page->job, const char *, count);
}

double *chart_add(const Page *page, Chart *chart, const char *name, Drawing drawing)
{
    double *values = NEW(page->job, double, chart->count);
    for (size_t i = 0; i < chart->count; i++)
        values[i] = NAN;
    chart->traces[chart->trace_count++] = (ChartTrace){name, drawing, values};
    return values;
}

static bool is_drawn(const Chart *chart, double value)
{
    return fabs(value) <= LARGEST_VALUE && (!chart->is_logarithmic || value >= 1);
}

static Axis axis_of(const Chart *chart)
{
    double low = 0, high = 0;
    for (size_t t = 0; t < chart->trace_count; t++) {
        for (size_t i = 0; i < chart->count; i++) {
            double value = chart->traces[t].values[i];
            if (!is_drawn(chart, value))
                continue;
            low = fmin(low, value);
            high = fmax(high, chart->is_logarithmic ? log10(value) : value);
        }
    }
    if (chart->is_logarithmic) { /* starts below 1, so that a single result shows */
        double step = fmax(ceil(high / MOST_TICKS), 1);
        return (Axis){-step / 3, fmax(ceil(high / step), 1) * step, step, true};
    }
    high = high - low > 1 / LARGEST_VALUE ? high : low + 1;
    double least = (high - low) / MOST_TICKS, unit = pow(10, floor(log10(least)));
    double step = unit * (least <= unit ? 1 : least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
    return (Axis){floor(low / step) * step, ceil(high / step) * step, step};
}

static double height_of(const Axis *axis, double position)
{
    return BOTTOM - (BOTTOM - TOP) * (position - axis->low) / (axis->high - axis->low);
}

static double y_of(const Axis *axis, double value)
{
    return height_of(axis, axis->is_logarithmic ? log10(value) : value);
}

static double slot_of(const Chart *chart)
{
    return (RIGHT - LEFT) / (double)chart->count;
}

static double x_of(const Chart *chart, size_t index)
{
    return LEFT + slot_of(chart) * ((double)index + 0.5);
}

static const char *tick_text(const Page *page, double value)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t unit = 0;
    for (; fabs(value) >= 1000 && unit + 1 < COUNT(units); unit++)
        value /= 1000;
    return job_format(page->job, "%.3g%s", value, units[unit]);
}

static void draw_axes(const Page *page, const Chart *chart, const Axis *axis)
{
    for (long tick = lround(axis->low / axis->step); tick <= lround(axis->high / axis->step);
         tick++) {
        double position = (double)tick * axis->step, y = height_of(axis, position);
        html(page, "<path class=grid d=\"M%d %.1fH%d\"/><text class=y x=%d y=%.1f>%s</text>", LEFT,
             y, RIGHT, LEFT - 6, y + 4,
             tick_text(page, axis->is_logarithmic ? pow(10, position) : position));
    }
    size_t widest = 1;
    for (size_t i = 0; i < chart->count; i++)
        widest =
            MAX(widest, u8_mbsnlen((const uint8_t *)chart->labels[i], strlen(chart->labels[i])));
    size_t stride = (size_t)ceil((double)(widest + 1) * LETTER / slot_of(chart));
    for (size_t i = 0; i < chart->count; i += stride)
        html(page, "<path class=axis d=\"M%.1f %dv4\"/><text x=%.1f y=%d>%s</text>", x_of(chart, i),
             BOTTOM, x_of(chart, i), BOTTOM + 17, chart->labels[i]);
    html(page, "<path class=axis d=\"M%d %dH%d\"/><text x=%d y=%d>%s</text>", LEFT, BOTTOM, RIGHT,
         (LEFT + RIGHT) / 2, HEIGHT - 5, chart->x_name);
    html(page, "<text class=unit y=13>%s</text>", chart->y_name);
}

static void write_tip(const Page *page, const Chart *chart, const ChartTrace *trace, size_t index)
{
    html(page, "<title>%s at %s: %.10g</title>", trace->name, chart->labels[index],
         trace->values[index]);
}

/* The bars that a point has stand side by side. */
static void draw_bar(const Page *page, const Chart *chart, const Axis *axis, size_t t, size_t index)
{
    double bars = 0, before = 0;
    for (size_t other = 0; other < chart->trace_count; other++) {
        const ChartTrace *trace = &chart->traces[other];
        bool is_there = trace->drawing == DRAW_BARS && is_drawn(chart, trace->values[index]);
        bars += is_there;
        before += is_there && other < t;
    }
    double width = fmax(fmin(0.8 * slot_of(chart) / bars, 40), 0.5);
    double y = y_of(axis, chart->traces[t].values[index]);
    double base = axis->is_logarithmic ? BOTTOM : y_of(axis, 0);
    html(page, "<rect x=%.1f y=%.1f width=%.1f height=%.1f>",
         x_of(chart, index) + (before - bars / 2) * width, fmin(y, base), width, fabs(base - y));
    write_tip(page, chart, &chart->traces[t], index);
    html(page, "</rect>");
}

static void draw_trace(const Page *page, const Chart *chart, const Axis *axis, size_t t)
{
    const ChartTrace *trace = &chart->traces[t];
    html(page, "<g class=t%zu>", t);
    if (trace->drawing != DRAW_BARS) {
        html(page, "<polyline points=\"");
        for (size_t i = 0; i < chart->count; i++)
            if (is_drawn(chart, trace->values[i]))
                html(page, "%.1f,%.1f ", x_of(chart, i), y_of(axis, trace->values[i]));
        html(page, "\"/>");
    }
    for (size_t i = 0; i < chart->count; i++) {
        if (!is_drawn(chart, trace->values[i]) || trace->drawing == DRAW_FIT)
            continue;
        if (trace->drawing == DRAW_BARS) {
            draw_bar(page, chart, axis, t, i);
            continue;
        }
        html(page, "<circle cx=%.1f cy=%.1f r=2.5>", x_of(chart, i), y_of(axis, trace->values[i]));
        write_tip(page, chart, trace, i);
        html(page, "</circle>");
    }
    html(page, "</g>");
}

void html_chart(const Page *page, const Chart *chart)
{
    if (!chart->count)
        return;
    Axis axis = axis_of(chart);
    html(page,
         "<figure><h3>%s</h3><svg class=chart viewBox=\"0 0 %d %d\" role=img aria-label=\"%s\">",
         chart->title, WIDTH, HEIGHT, chart->title);
    draw_axes(page, chart, &axis);
    for (size_t t = 0; t < chart->trace_count; t++)
        draw_trace(page, chart, &axis, t);
    html(page, "</svg><figcaption>");
    for (size_t t = 0; chart->trace_count > 1 && t < chart->trace_count; t++)
        html(page, "<span class=\"key t%zu\">%s</span> ", t, chart->traces[t].name);
    if (chart->caption)
        html(page, "<p>%s</p>", chart->caption);
    html(page, "</figcaption></figure>\n");
}
