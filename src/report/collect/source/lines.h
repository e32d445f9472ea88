/* From an instruction to the user's own source line. */
#pragma once

#include "report/document/source.h"
#include "sass/insn.h"

typedef struct LineTable LineTable;

typedef struct {
    const char *function; /* may be null */
    SourceLine source;
    bool is_inlined; /* into the next frame */
} DeviceFrame;

typedef VEC(DeviceFrame) DeviceStack; /* innermost first */

/* Reads the result of kernel_line_image(). A damaged image gives a table with no lines. */
LineTable *line_table_open(Job *job, Bytes image);

/* The innermost line outside CUDA's own headers, following inlined calls outwards. */
SourceLine line_table_find(Job *job, const LineTable *table, uint32_t section, uint32_t offset);

/* Appends the inlined calls that lead to an instruction, and then the function that holds them. */
void line_table_add_frames(Job *job, const LineTable *table, uint32_t section, uint32_t offset,
                           DeviceStack *stack);

/* The instructions around one, a line each: the offset in hexadecimal, the source line, and the
   text. The source line is 0 outside that one's file. Null if the image does not hold it. */
const char *line_table_sass(Job *job, const LineTable *table, const Arch *arch, uint32_t section,
                            uint32_t offset);

void line_table_close(LineTable *table);
