#include "replay/blocks.h"

#include <ctype.h>
#include <stdlib.h>

/* Steps over `mark`, unless that is 0, and then over a number. Too large if there is none. */
static uint64_t take_number(char **text, char mark)
{
    if (mark && **text == mark)
        ++*text;
    else if (mark)
        return UINT64_MAX;
    return isdigit((unsigned char)**text) ? strtoull(*text, text, 10) : UINT64_MAX;
}

BlockRuns blocks_parse(Job *job, const char *list, const uint32_t grid[3])
{
    BlockRuns runs = {0};
    for (char *rest = job_format(job, "%s", list), *item; (item = strsep(&rest, ","));) {
        char *at = item;
        uint64_t first = take_number(&at, 0), last = *at == '-' ? take_number(&at, '-') : first;
        if (*at == ':' && first == last) {
            uint64_t y = take_number(&at, ':'), z = take_number(&at, ':');
            bool fits = first < grid[0] && y < grid[1] && z < grid[2];
            first = last = fits ? (z * grid[1] + y) * grid[0] + first : UINT64_MAX;
        }
        if (*at || first > last || last >= (uint64_t)grid[0] * grid[1] * grid[2])
            fail(job, REASON_INTERNAL,
                 "--blocks takes N, N-M or X:Y:Z within the grid of %u x %u x %u, not '%.60s'",
                 grid[0], grid[1], grid[2], item);
        *VEC_ADD(job, &runs) = first;
        *VEC_ADD(job, &runs) = last;
    }
    return runs;
}
