/* The tools, as the launcher knows them. */
#include "cli/tool.h"
#include "tools/list.h"

#define DECLARE(name) extern const Tool name##_tool;
TOOLS(DECLARE)

#define LIST(name) &name##_tool,
const Tool *const tools[] = {TOOLS(LIST) NULL};
const Tool *const main_tool = &fp_tool;
const Tool *const null_tool = &none_tool;
