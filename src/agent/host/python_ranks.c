/* The rank that a framework has given this process, which may already have used a device. */
#include "agent/host/python_api.h"
#include "agent/session.h"

FOR_PYTHON void cuWarpsanSetRank(uint32_t number, uint32_t size)
{
    rank_take_from_framework(number, size);
    JobRank rank = rank_from_environment();
    if (rank.starter && session_has_begun())
        session_process()->rank =
            rank_is_same(rank, session_settings()->rank) ? (JobRank){0} : rank;
}
