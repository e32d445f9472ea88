#include "tools/race/analysis/async/gates.h"

#include "tools/race/analysis/shortage.h"

void arrivals_assign(Arrivals *place, Arrivals arrivals)
{
    Arrivals old = *place;
    *place = (Arrivals){knowledge_hold(arrivals.message), view_hold(arrivals.accesses)};
    knowledge_drop(old.message);
    view_drop(old.accesses);
}

void gate_clear(Gate *gate)
{
    arrivals_assign(&gate->arrived, (Arrivals){0});
    arrivals_assign(&gate->opened, (Arrivals){0});
}

void gates_close(Gates *gates)
{
    for (uint32_t i = 0; i < gates->count; i++)
        gate_clear(&gates->mbarriers[i]);
    free(gates->mbarriers);
    gate_clear(&gates->cluster);
    for (size_t i = 0; i < COUNT(gates->ended_stores); i++)
        view_drop(gates->ended_stores[i]);
    for (size_t i = 0; i < COUNT(gates->ended_products); i++)
        view_drop(gates->ended_products[i]);
}

Gate *gate_of(Gates *gates, uint32_t offset)
{
    for (uint32_t i = 0; i < gates->count; i++)
        if (gates->mbarriers[i].offset == offset)
            return &gates->mbarriers[i];
    Gate *more = realloc(gates->mbarriers, (gates->count + 1) * sizeof *more);
    if (!more) {
        race_shortages++;
        return NULL;
    }
    gates->mbarriers = more;
    more[gates->count] = (Gate){offset};
    return &more[gates->count++];
}

void gate_open(Gate *gate)
{
    arrivals_assign(&gate->opened, gate->arrived);
}
