#include "report/document/tools.h"
#include "tools/list.h"

#define DECLARE(name) extern const ToolReport name##_report;
#define ADDRESS(name) &name##_report,

TOOLS(DECLARE)

const ToolReport *const tool_reports[] = {TOOLS(ADDRESS) NULL};
