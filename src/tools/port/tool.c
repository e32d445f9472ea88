#include "cli/tool.h"
#include "tools/port/port.h"

const Tool port_tool = {
    "port",
    "find wasteful copies, strides and launches",
    .probe = &port_probe,
};
