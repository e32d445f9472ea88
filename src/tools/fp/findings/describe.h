/* From what the device told to the words of a report. */
#pragma once

#include "tools/fp/findings/episodes.h"

/* All but the severity, the excuse, the process and the cause. */
Finding describe_episode(const Reading *reading, const Episode *episode);

/* Adds an event to the view of --flow. */
void describe_step(const Reading *reading, Code *code, const Event *event, HostPlace place);

/* What a site does to a value that it stops, as a fate's `by`. */
const char *describe_killer(const Code *code, uint32_t site);

/* The address that a boundary site's event gives, or 0. */
uint64_t event_address(const Event *event);
