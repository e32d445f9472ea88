/* From an instruction to the user's own source line. */
#pragma once

#include "report/document/source.h"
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

void line_table_close(LineTable *table);
