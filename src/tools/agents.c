/* The tools, as the agent knows them. */
#include "agent/tool.h"
#include "tools/list.h"

#define DECLARE(name) extern const ToolAgent name##_agent;
TOOLS(DECLARE)

const ToolAgent *tool_agent(uint32_t number)
{
#define LIST(name) &name##_agent,
    static const ToolAgent *const agents[] = {TOOLS(LIST)};
    return number < COUNT(agents) ? agents[number] : &none_agent;
}
