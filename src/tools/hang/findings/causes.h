/* Why the threads of a stuck launch wait in vain, as far as the notes show. */
#pragma once

#include "report/collect/reader.h"
#include "tools/hang/findings/activity.h"

/* The expect_tx whose bytes `block`'s mbarrier waits for, or has had too many of. False if there is
   none, or it is not known. */
bool find_announcer(const Reading *reading, Code *code, const Notes *notes, const uint32_t block[3],
                    MbarrierNote awaited, Related *place);

/* Gives the finding the fields of the mbarrier at its own place. */
void add_mbarrier_fields(Job *job, Finding *finding, MbarrierNote awaited);

/* Tells of the launch's blocks that have not started, if there are any. */
void add_unstarted_blocks(Job *job, Finding *finding, const Notes *notes, const Running *launch);

/* One of a finding's places, at a site. */
Related place_at(const Reading *reading, Code *code, uint32_t site, const char *role,
                 const char *text);
