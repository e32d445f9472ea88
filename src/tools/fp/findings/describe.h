/* From episodes and events to the entries of a report. */
#pragma once

#include "tools/fp/findings/episodes.h"

/* All but the severity, the excuse, the process and the cause. */
Finding describe_episode(const Reading *reading, const Episode *episode);

/* Adds an event to the view of --flow. */
void describe_step(const Reading *reading, Code *code, const Event *event, HostPlace place);
