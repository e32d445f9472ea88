/* What keeps an mbarrier's phase from ending, in the same words on both devices. */
#pragma once

#include "base/job.h"
#include "base/mbarrier.h"

/* A clause that follows the mbarrier's name. */
static inline const char *mbarrier_lack(Job *job, Mbarrier state)
{
    const char *text = job_format(job, ", whose phase of parity %d", state.parity);
    if (state.pending)
        text = job_format(job, "%s lacks %u of %u arrivals%s", text, state.pending, state.expected,
                          state.bytes ? " and" : "");
    if (state.bytes > 0)
        return job_format(job, "%s lacks %d bytes", text, state.bytes);
    if (state.bytes < 0)
        return job_format(job, "%s has had %d bytes more than were announced", text, -state.bytes);
    return state.pending ? text : ", which expects no arrival";
}
