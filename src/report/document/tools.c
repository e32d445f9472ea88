#include "report/document/tools.h"

#include "base/job.h"

#include <string.h>

const KindInfo kind_infos[] = {
    {"nan", "NotANumber", "A NaN appears in a kernel",
     "An operation gave NaN although no operand was NaN, or a kernel loaded a NaN that no checked "
     "kernel had stored.",
     "Look at the operands. If one is infinite, repair the overflow or division that made it; "
     "otherwise keep the argument within the function's domain."},
    {"inf", "Overflow", "A result overflows to Inf",
     "An operation gave an infinite result from finite operands.",
     "Scale the operands, or compute in a format with a wider range."},
    {"div0", "DivisionByZero", "A zero operand gives Inf",
     "A division, a logarithm or a reciprocal root had the operand 0.",
     "Handle the zero before the operation, or find why the value is zero."},
    {"subnormal", "Subnormal", "A result is subnormal",
     "A result was too small for its format's full precision.",
     "Scale the operands, or compute in a format with a wider range.", SEVERITY_WARNING},
    {"race", "Race", "Accesses are not ordered",
     "Threads share data without the fence or barrier that orders their accesses.",
     "Put a fence of the right scope between the data and its flag, or a barrier between the "
     "accesses."},
    {"hang", "Hang", "A kernel may never end",
     "Threads wait or spin for something that may never happen.",
     "Find the thread that should end the wait, and what keeps it from running."},
    {"divergence", "DivergentBranch", "A branch splits warps",
     "The lanes of a warp disagree at a branch, so the warp runs each side in turn.",
     "Group the items so that neighbouring threads take one side, or move common work out of the "
     "sides.",
     SEVERITY_WARNING},
    {"transfer", "NeedlessTransfer", "Data crosses between host and device again",
     "A copy moved bytes that had crossed before.", "Keep the data on the device between kernels.",
     SEVERITY_WARNING},
    {"stride", "UncoalescedAccess", "Accesses do not coalesce",
     "A warp's accesses touch more sectors of memory than its data needs.",
     "Let neighbouring threads use neighbouring elements.", SEVERITY_WARNING},
    {"launch", "PoorLaunch", "Launches leave the device idle, or take too long",
     "A launch has a shape that cannot fill the device, or work did not end in time.",
     "The finding's text names the cause.", SEVERITY_WARNING},
    {"fault", "Fault", "A kernel ends in a fault",
     "A thread used an address that it may not, failed an assertion or trapped, which ended its "
     "launch.",
     "Look at the index or the condition in this line, for the thread that the finding names."},
    {"other", "Other", "A finding of another kind", "This warpsan does not know the kind.",
     "The finding's text names the cause."},
};

const size_t kind_info_count = COUNT(kind_infos);

const KindInfo *kind_info(const char *kind)
{
    const KindInfo *info = kind_infos;
    while (info + 1 < kind_infos + kind_info_count && (!kind || strcmp(kind, info->id) != 0))
        info++;
    return info;
}
