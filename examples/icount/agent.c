#include "agent/tool.h"
#include "tools/icount/icount.h"

const ToolAgent icount_agent = {&icount_probe};
