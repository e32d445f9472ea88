/* The document's `branches`, as annotated source. */
#pragma once

#include "report/document/tools.h"

extern const ReportSection branches_section;
