/* The tools, as the CPU device knows them. One without an observer leaves its symbol null. */
#include "cpu/observer.h"
#include "tools/list.h"

#define DECLARE(name) __attribute__((weak, visibility("hidden"))) ObserverChoice name##_observer;
TOOLS(DECLARE)

const Observer *observer_of_tool(const LogHeader *log)
{
#define LIST(name) name##_observer,
    static ObserverChoice *const choices[] = {TOOLS(LIST)};
    uint32_t tool = log->tool;
    return tool < COUNT(choices) && choices[tool] ? choices[tool](&log->settings) : NULL;
}
