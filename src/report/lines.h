/* From an instruction to the user's own source line. */
#pragma once

#include "report/report.h"

typedef struct LineTable LineTable;

/* Reads the result of kernel_line_image(). A damaged image gives a table with no lines. */
LineTable *line_table_open(Job *job, Bytes image);

/* The innermost line outside CUDA's own headers, following inlined calls outwards. */
SourceLine line_table_find(Job *job, const LineTable *table, uint32_t section, uint32_t offset);

/* False without a line, and for one of a toolkit, of a Python library or of generated code. */
bool source_is_users(SourceLine source);

/* The flag with which the compiler of this kernel, as its name tells, would give it lines. */
const char *line_flag(const char *kernel);

void line_table_close(LineTable *table);
