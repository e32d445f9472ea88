/* A program may go on after a call that the CPU device lacks, without the work that it asked for.
 */
#include "agent/session.h"
#include "record/finding.h"
#include "record/refusal.h"

#include <stdio.h>

enum {
    MOST_REFUSALS = 64
};

/* A loop must not fill the log. */
static bool is_new(const char *feature)
{
    static const char *_Atomic told[MOST_REFUSALS];
    for (size_t i = 0; i < COUNT(told); i++) {
        const char *found = NULL;
        if (atomic_compare_exchange_strong(&told[i], &found, feature) || found == feature)
            return !found;
    }
    return false;
}

void cuWarpsanNoteRefusal(const char *feature)
{
    if (!session_active() || !is_new(feature))
        return;
    char text[256];
    snprintf(text, sizeof text, "the CPU device does not support %s, so the program ran without it",
             feature);
    log_publish_refusal(session_log(), text);
}

void cuWarpsanNoteObstacle(const char *text)
{
    if (session_active())
        log_publish_refusal(session_log(), text);
}
