#include "report/document/tools.h"
#include "report/render/headline.h"
#include "tools/hang/findings.h"

static const KindInfo kinds[] = {
    {"hang", "Hang", "A kernel may never end",
     "Threads wait or spin for something that may never happen.",
     "Find the thread that should end the wait, and what keeps it from running."},
    {0},
};

/* By the finding's field `verdict`. The others have their kind's advice. */
static const char *const remedies[][2] = {
    {"other-rank",
     "look for the rank that never arrived, or that made its collective calls in another order"},
    {"slow", "raise --timeout if the kernel needs that long, and otherwise look at what should end "
             "its loop"},
    {"unseen",
     "check the kernels that were left out, and look for a stream that waits for an event"},
    {"host", "look at where the host's threads wait, as with py-spy or gdb"},
    {"waiting", "make sure that the host or the other kernel writes what this one waits for"},
    {"scheduler", "do not let a thread wait for one that may not be running: use a barrier, a "
                  "cooperative launch or a second kernel"},
    {"program", "let no thread wait for one that it holds up: every thread must reach each "
                "barrier, and none may wait while it holds a lock"},
    {"order", "let the threads take their locks in one order, or back off for different times"},
};

static void word_headline(HeadlineDraft *draft)
{
    const json_t *other = field_item(draft->finding, "related", 0);
    if (!draft->circumstance.text)
        draft->circumstance.text = headline_detail(draft, "");
    if (field_text(other, "text"))
        draft->outcome = (HeadlineRow){"meanwhile", job_format(draft->job, "%.400s%s%s",
                                                               field_text(other, "text"),
                                                               field_text(other, "file") ? "," : "",
                                                               headline_place(draft, other))};
    for (size_t i = 0; i < COUNT(remedies); i++)
        if (field_equals(draft->finding, "verdict", remedies[i][0]))
            draft->remedy = remedies[i][1];
    if (!field_equals(draft->finding, "verdict", "stuck"))
        return;
    if (field_count(draft->finding, "missing_bytes") || field_count(draft->finding, "excess_bytes"))
        draft->remedy = "announce exactly the bytes that the phase's copies move";
    else if (field_count(draft->finding, "missing_arrivals"))
        draft->remedy = "check the mbarrier's count, the parity of the wait, and that every thread "
                        "that should arrive does";
    else if (field_count(draft->finding, "unstarted_blocks"))
        draft->remedy = "if they wait for the blocks that never started, size the grid by this "
                        "kernel's own occupancy, or launch it cooperatively";
}

const ToolReport hang_report = {"hang", kinds, .reader = &hang_reader,
                                .word_headline = word_headline};
