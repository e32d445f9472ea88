#include "agent/tool.h"

const ToolAgent none_agent = {0};
