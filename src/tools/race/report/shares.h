/* How much of each kernel was traced. */
#pragma once

#include "report/document/tools.h"

extern const ReportSection shares_section;
