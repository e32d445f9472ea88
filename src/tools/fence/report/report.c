#include "report/render/headline.h"
#include "tools/fence/report/runs.h"

static const KindInfo kinds[] = {
    {"race", "Race", "Accesses are not ordered",
     "Threads share data without the fence or barrier that orders their accesses.",
     "Put a fence of the right scope between the data and its flag, or a barrier between the "
     "accesses."},
    {0},
};

static const char *accesses_text(const HeadlineDraft *draft)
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

static void word_headline(HeadlineDraft *draft)
{
    const json_t *finding = draft->finding, *series = json_object_get(draft->document, "series");
    draft->outcome = (HeadlineRow){"accesses", accesses_text(draft)};
    if (field_text(finding, "advice"))
        draft->remedy = field_text(finding, "advice");
    else if (field_equals(finding, "role", "fence-after"))
        draft->remedy = "put that fence after the access, and run the check again";
    else if (field_text(finding, "seed") && !field_is_given(series, "repair"))
        draft->remedy = "run again with --repair, which searches for the lines that need a fence";
}

const ToolReport fence_report = {"fence", kinds,
                                 .sections = (const ReportSection *const[]){&series_section, NULL},
                                 .word_headline = word_headline};
