/* The tools, as the CPU device knows them. */
#include "cpu/observer.h"
#include "tools/fence/observer/detector.h"
#include "tools/hang/observer/watch.h"
#include "tools/tools.h"

const Observer *observer_of_tool(const LogHeader *log)
{
    if (log->tool == TOOL_HANG)
        return log->settings.trace ? &tracing_hang_watch : &hang_watch;
    return log->tool == TOOL_FENCE ? &race_detector : NULL;
}
