#include "report/document/tools.h"
#include "tools/hang/findings.h"

static const KindInfo kinds[] = {
    {"hang", "Hang", "A kernel may never end",
     "Threads wait or spin for something that may never happen.",
     "Find the thread that should end the wait, and what keeps it from running."},
    {0},
};

const ToolReport hang_report = {"hang", kinds, .reader = &hang_reader};
