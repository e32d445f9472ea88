/* The cost and the safety of the engine alone. */
#include "cli/tool.h"

const Tool none_tool = {"none", "rewrite every kernel and check nothing"};
