#include "tools/fence/report/runs.h"
#include "tools/race_words.h"

static void word_headline(HeadlineDraft *draft)
{
    const json_t *finding = draft->finding, *series = json_object_get(draft->document, "series");
    word_race(draft);
    if (field_text(finding, "advice"))
        return;
    if (field_equals(finding, "role", "fence-after"))
        draft->remedy = "put that fence after the access, and run the check again";
    else if (field_text(finding, "seed") && !field_is_given(series, "repair"))
        draft->remedy = "run again with --repair, which searches for the lines that need a fence";
}

const ToolReport fence_report = {"fence",
                                 .sections = (const ReportSection *const[]){&series_section, NULL},
                                 .word_headline = word_headline};
