/* The headline of a finding of the kind `race`, which two tools make. */
#pragma once

#include "report/render/headline.h"

static inline const char *accesses_text(const HeadlineDraft *draft)
{
    const char *text = NULL;
    for (const char *const *role = NAMES("earlier", "later"); *role; role++) {
        const char *place = "";
        FIELD_EACH (access, draft->finding, "related") {
            if (!*place && field_equals(access, "role", *role))
                place = headline_place(draft, access);
        }
        if (*place)
            text = job_format(draft->job, "%s%sthe %s one is%s", text ? text : "",
                              text ? ", and " : "", *role, place);
    }
    return text;
}

static inline void word_race(HeadlineDraft *draft)
{
    draft->outcome = (HeadlineRow){"accesses", accesses_text(draft)};
    draft->remedy = field_text_or(draft->finding, "advice", draft->remedy);
}
