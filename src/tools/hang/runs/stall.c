#include "tools/hang/runs/stall.h"

#include "cli/run/processes.h"
#include "tools/hang/watch.h"

bool host_has_stalled(HostWatch *watch, pid_t program, uint64_t idle, uint64_t timeout)
{
    enum {
        PERIOD = 250,
        COMPUTING_PERCENT = 5 /* of one core */
    };
    uint64_t now = clock_milliseconds(), passed = now - watch->looked_at;
    if (idle < PERIOD || passed < PERIOD)
        return false;
    uint64_t used = family_processor_time(program);
    if (passed > 4 * (uint64_t)PERIOD ||
        (used - watch->processor_time) * 100 > passed * COMPUTING_PERCENT)
        watch->computed_at = now;
    watch->looked_at = now;
    watch->processor_time = used;
    timeout = MAX(timeout, WATCH_SHORTEST);
    return MIN(idle, now - watch->computed_at) >= timeout || idle >= BUSY_HOST_FACTOR * timeout;
}
