/* A report as text, for a terminal or a log. */
#pragma once

#include "report/render/text/sheet.h"

/* A limit of 0 shows all findings. */
void text_write(Sheet sheet);

/* The one line that sums up the kernels. */
void text_write_kernels(FILE *out, const json_t *document);
