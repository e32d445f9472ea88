/* The document's `series`: the runs on a GPU, and the repair. */
#pragma once

#include "report/document/tools.h"

extern const ReportSection series_section;
