#include "tools/fence/report/runs.h"

static const KindInfo kinds[] = {
    {"race", "Race", "Accesses are not ordered",
     "Threads share data without the fence or barrier that orders their accesses.",
     "Put a fence of the right scope between the data and its flag, or a barrier between the "
     "accesses."},
    {0},
};

const ToolReport fence_report = {"fence", kinds,
                                 .sections = (const ReportSection *const[]){&series_section, NULL}};
