#pragma once

#include "cli/tool.h"

/* Any number stands for some tool. */
static inline const Tool *tool_numbered(uint32_t number)
{
    size_t count = 1;
    while (tools[count])
        count++;
    return tools[number % count];
}
