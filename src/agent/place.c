#include "agent/place.h"

HostPlace place_here(void)
{
    return (HostPlace){0};
}

uint64_t place_step(void)
{
    return 0;
}

void place_keep_captured(CUstream stream)
{
    (void)stream;
}

HostPlace place_of_node(CUgraphNode node)
{
    (void)node;
    return (HostPlace){0};
}
