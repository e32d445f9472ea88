#include "cli/tool.h"
#include "tools/icount/icount.h"

const Tool icount_tool = {"icount", "count each kernel's instructions", .probe = &icount_probe};
