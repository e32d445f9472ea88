/* How grave an episode is, by what became of its value. fp and its screen share this. */
#pragma once

#include "tools/fp/findings/history.h"

/* Sets the nature of an episode that has its identity, event, trace and place. */
void verdict_see_start(History *history, Episode *episode);

/* Gives each origin this fate, with the severity that it has for that origin. */
void verdict_see_ending(History *history, const Origins *origins, Ending ending, FpClass class);

/* An Inf has met another origin's NaN, which is all that goes on. */
void verdict_see_nan_prevail(History *history, const Origins *origins);

/* A value was put into a buffer. False if it does not matter whether it stays there. */
bool verdict_see_store(History *history, const Origins *origins, FpClass class, uint64_t launch);

/* What such a store left was read by a later launch. */
void verdict_see_read(History *history, const Origins *origins, FpClass class, uint64_t launch,
                      uint64_t reader);

/* Drops those that have ended inside a library's operation other than that at `place`, or in a
   discarded step. Their memory is soon used again, so no guess may tie a later value to them. False
   if none is left. */
bool verdict_drop_settled(History *history, Origins *origins, HostPlace place);

/* Leaves loss scalers aside. Unless `is_final`, a library's operation may not have ended. */
Severity verdict_on(const Episode *episode, bool is_final);

/* The fate of a value that was read again and not passed on, if nothing more is known; or null. */
const Ending *verdict_implied_ending(const Episode *episode);

/* Why it is only a note. */
const char *verdict_excuse(const Episode *episode);
