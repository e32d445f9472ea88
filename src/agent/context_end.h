/* No context ends between these two. Several threads may hold them, and a thread that does so takes
   the agent's other locks afterwards, never before. */
#pragma once

void contexts_hold(void);
void contexts_release(void);
