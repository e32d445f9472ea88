/* From an instruction to the user's own source line. */
#pragma once

#include "report/collect/report.h"
#include "sass/insn.h"

typedef struct LineTable LineTable;

/* Reads the result of kernel_line_image(). A damaged image gives a table with no lines. */
LineTable *line_table_open(Job *job, Bytes image);

/* The innermost line outside CUDA's own headers, following inlined calls outwards. */
SourceLine line_table_find(Job *job, const LineTable *table, uint32_t section, uint32_t offset);

/* The instructions around one, a line each: the offset in hexadecimal, the source line, and the
   text. The source line is 0 outside that one's file. Null if the image does not hold it. */
const char *line_table_sass(Job *job, const LineTable *table, const Arch *arch, uint32_t section,
                            uint32_t offset);

/* False without a line, and for one of a toolkit, of a Python library or of generated code. */
bool source_is_users(SourceLine source);
/* Whether torch.compile generated the file. */
bool source_is_inductors(SourceLine source);

/* The flag with which the compiler of this kernel, as its name tells, would give it lines. */
const char *line_flag(const char *kernel);

void line_table_close(LineTable *table);
