/* One finding as text. */
#pragma once

#include "report/render/text/sheet.h"

void text_write_finding(const Sheet *sheet, const json_t *finding);
