/* Traces on their way: each gets room on the device before its launch, and is fetched and judged by
   one of a few threads once that has ended. Safe from any thread. */
#pragma once

#include "tools/race/agent/feed.h"
#include "tools/race/trace.h"

/* ToolAgent's hooks of these names. Context.own is a pointer. */
void traces_open_context(Job *job, Context *context);
void *traces_pause_context(Context *context);
void traces_resume_context(void *paused, bool goes_on);

/* The most bytes that each of `count` launches in one work can have; 0 if that is too few. */
uint64_t traces_share(size_t count);

/* Waits for room, and fills in the parameter's addresses, serial and limits. Gives a ticket, or 0
   if no room came. */
unsigned trace_reserve(Context *context, uint64_t bytes, const Traced *traced,
                       TraceParameter *parameter);

/* Each of these ends a reservation, and does nothing for any other ticket. False then. */
bool trace_send(unsigned ticket, CUstream stream, const LaunchMark *mark, const Turn *turn);
bool trace_cancel(unsigned ticket);
