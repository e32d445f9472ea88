#include "tools/fp/findings/headroom/table.h"

#include "base/tree.h"
#include "tools/fp/report/sections.h"

#include <math.h>
#include <stdlib.h>

enum {
    HISTORY_POINTS = 64,
    MOST_HISTORIES = 12
};

struct Row {
    const char *name;
    bool is_module, is_backward, has_warned;
    Sample newest, current; /* the second is the highest of those that are not stale */
    /* Each point is the highest within `width` of time. That doubles when the points run out. */
    uint64_t width;
    size_t count;
    Sample history[HISTORY_POINTS];
};

struct Table {
    Job *job;
    void *by_name; /* a search tree */
    VEC(Row *) rows;
};

Table *table_open(Job *job)
{
    return job_copy(job, &(Table){job}, sizeof(Table));
}

static int by_name(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return a->is_backward != b->is_backward ? a->is_backward - b->is_backward
                                            : strcmp(a->name, b->name);
}

Row *table_row(Table *table, const char *name, bool is_module, bool is_backward)
{
    Row wanted = {name, is_module, is_backward};
    Row *const *known = tfind(&wanted, &table->by_name, by_name);
    if (known)
        return *known;
    Row *row = *VEC_ADD(table->job, &table->rows) = job_copy(table->job, &wanted, sizeof wanted);
    if (!tsearch(row, &table->by_name, by_name))
        fail(table->job, REASON_OUT_OF_MEMORY, "out of memory");
    return row;
}

/* One that comes late counts for the last point. */
static void append(Row *row, Sample sample)
{
    Sample *last = row->count ? &row->history[row->count - 1] : NULL;
    if (!last || sample.time / row->width > last->time / row->width)
        row->history[row->count++] = sample;
    else if (sample.level > last->level)
        *last = (Sample){MAX(sample.time, last->time), sample.level, sample.format};
}

void row_add_to_history(Row *row, Sample sample, uint64_t period)
{
    if (sample.in_steps < row->newest.in_steps)
        return;
    if (!row->count || sample.in_steps > row->newest.in_steps) {
        row->count = 0;
        row->width = period;
        row->newest = sample;
    }
    row->newest.time = MAX(row->newest.time, sample.time);
    while (row->count == HISTORY_POINTS) {
        row->count = 0;
        row->width *= 2;
        for (size_t i = 0; i < HISTORY_POINTS; i++)
            append(row, row->history[i]);
    }
    append(row, sample);
}

void row_add_latest(Row *row, Sample sample, const FpSettings *settings)
{
    bool is_stale =
        sample.in_steps != row->newest.in_steps ||
        (sample.in_steps && sample.time + 2ULL * settings->headroom_period < row->newest.time);
    if (!is_stale && sample.level > row->current.level)
        row->current = sample;
}

void row_mark_warned(Row *row)
{
    row->has_warned = true;
}

bool row_has_warned(const Row *row)
{
    return row->has_warned;
}

/* Those that have warned come first, and then the tightest. */
static int by_urgency(const void *left, const void *right)
{
    const Row *a = *(Row *const *)left, *b = *(Row *const *)right;
    return a->has_warned != b->has_warned         ? b->has_warned - a->has_warned
           : a->is_backward != b->is_backward     ? a->is_backward - b->is_backward
           : a->current.level != b->current.level ? (a->current.level < b->current.level ? 1 : -1)
                                                  : by_name(a, b);
}

static double rounded_bits(Sample sample)
{
    return round(100 * level_headroom(sample.level, sample.format)) / 100;
}

static json_t *row_json(const Row *row, bool with_history)
{
    json_t *history = json_array();
    for (size_t i = 0; with_history && i < row->count; i++)
        json_array_append_new(history, json_pack("[of]", json_of_count(row->history[i].time),
                                                 rounded_bits(row->history[i])));
    Sample now = row->current;
    return json_pack("{so sb ss ss sf sf ss so}", "name", json_of_bytes(row->name), "is_module",
                     row->is_module, "pass", row->is_backward ? "backward" : "forward", "format",
                     fp_layouts[now.format].name, "largest", level_magnitude(now.level, now.format),
                     "bits", rounded_bits(now), "unit", now.in_steps ? "step" : "launch", "history",
                     history);
}

/* Another process of the same report may have the same row. */
static void add_to_report(const Reading *reading, const Row *row, json_t *item)
{
    Report *report = reading->report;
    if (!report->of_reader)
        report->of_reader = job_json(reading->job, json_object());
    const char *key = job_format(reading->scratch, "%d%s", row->is_backward, row->name);
    json_t *known = json_object_get(report->of_reader, key);
    if (known)
        headroom_section.add(known, item);
    else if (!json_object_set_nocheck(report->of_reader, key, item))
        json_array_append(report_list(reading->job, report, "headroom"), item);
    json_decref(item);
}

void table_close(Table *table, const Reading *reading)
{
    tree_release(table->by_name);
    if (table->rows.count)
        qsort(table->rows.items, table->rows.count, sizeof(Row *), by_urgency);
    for (size_t i = 0; i < table->rows.count; i++) {
        const Row *row = table->rows.items[i];
        if (row->current.level)
            add_to_report(reading, row, row_json(row, i < MOST_HISTORIES));
    }
}
