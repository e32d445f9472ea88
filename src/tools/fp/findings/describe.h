/* From episodes and events to the entries of a report. */
#pragma once

#include "tools/fp/findings/episodes.h"

/* Whether a site and an ending are known to stem from two of the user's lines, as they may in code
   that a compiler has made of one call. */
bool describe_lines_differ(const Reading *reading, HostPlace place, Code *code, uint32_t site,
                           const Ending *ending);

/* Where something happened, in the code and on the host, and in which thread. */
Finding describe_site(const Reading *reading, Code *code, uint32_t site, const Event *event,
                      HostPlace place);

/* All but the severity, the excuse, the process and the cause. */
Finding describe_episode(const Reading *reading, const Episode *episode);

/* Adds an event to the view of --flow. */
void describe_step(const Reading *reading, Code *code, const Event *event, HostPlace place);
