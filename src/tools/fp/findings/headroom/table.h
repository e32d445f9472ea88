/* A process's headroom by module, or by kernel outside modules. It ends in the report's `headroom`.
 */
#pragma once

#include "report/collect/reader.h"
#include "tools/fp/findings/headroom/trend.h"

typedef struct {
    uint64_t time;
    uint32_t level; /* without its site; 0 for no sample */
    FpFormat format;
    bool in_steps; /* else the time is a launch's number */
} Sample;

typedef struct Table Table;
typedef struct Row Row;

Table *table_open(Job *job);

/* `name` must last as long as the job. */
Row *table_row(Table *table, const char *name, bool is_module, bool is_backward);

/* `period` is the least time that one point of the history stands for. */
void row_add_to_history(Row *row, Sample sample, uint64_t period);

/* Once the history is whole, the row takes the latest sample of each of its series. */
void row_add_latest(Row *row, Sample sample, const FpSettings *settings);

void row_mark_warned(Row *row);
bool row_has_warned(const Row *row);

void table_close(Table *table, const Reading *reading);
