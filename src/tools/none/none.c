/* Rewrites every kernel and checks nothing: the cost and the safety of the engine alone. */
#include "tools/tools.h"

const Tool tool_none = {.name = "none", .gap_names = (const char *const[]){NULL}};
