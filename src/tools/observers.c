/* The tools, as the CPU device knows them. */
#include "cpu/observer.h"
#include "tools/fence/observer/detector.h"
#include "tools/tools.h"

const Observer *observer_of_tool(uint32_t tool)
{
    static const Observer *const observers[TOOL_COUNT] = {
        [TOOL_NONE] = NULL,
        [TOOL_FENCE] = &race_detector,
    };
    return tool < TOOL_COUNT ? observers[tool] : NULL;
}
