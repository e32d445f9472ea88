/* Bars and lines over a row of labelled points. */
#pragma once

#include "report/render/html/page.h"

enum {
    MOST_TRACES = 4
};

typedef enum {
    DRAW_BARS,
    DRAW_LINE, /* with a dot at each point */
    DRAW_FIT   /* without */
} Drawing;

typedef struct {
    const char *name;
    Drawing drawing;
    double *values; /* NaN where there is none */
} ChartTrace;

typedef struct {
    const char *title, *caption, *x_name, *y_name; /* the caption may be null */
    bool is_logarithmic;
    size_t count, trace_count;
    const char **labels;
    ChartTrace traces[MOST_TRACES];
} Chart;

/* Makes room for `count` labels, which the caller must set. */
void chart_open(const Page *page, Chart *chart, size_t count);

/* Gives the new trace's values, for the caller to set. */
double *chart_add(const Page *page, Chart *chart, const char *name, Drawing drawing);

void html_chart(const Page *page, const Chart *chart);
