#include "tools/race/observer/feed.h"

#include "tools/race/observer/teams.h"

#include <stdlib.h>

static const Grid *grid_of(const Subject *subject)
{
    return &((const Observed *)subject)->grid;
}

static Instructions instructions_around(const Node *node)
{
    return (Instructions){&node->code->nodes->step.insn, sizeof *node, node->code->count};
}

const AccessSite *site_of(const RunningWarp *warp, const Node *node, AccessKind kind)
{
    uint32_t first = node->observation;
    if (!first) {
        const Section *sections =
            warp->block->launch->grid->function->module->cubin->sections.items;
        SiteSource source = {node, instructions_around(node),
                             sections[sections[node->section].info].data, node->section,
                             node->offset};
        first = sites_make(&((Node *)node)->observation, &source, kind);
    }
    return site_of_kind(first, kind);
}

static CodeReference refer(const Subject *subject, const AccessSite *site)
{
    Node node = {.section = site->section, .offset = site->offset};
    return code_reference(subject->mark.log, grid_of(subject)->function, &node);
}

static Instructions code_around(const Subject *subject, const AccessSite *site)
{
    (void)subject;
    return instructions_around(site->origin);
}

static Relation relate(const Subject *earlier, const Subject *later)
{
    uint64_t number = grid_of(earlier)->overlaps.number;
    const Overlaps *overlaps = &grid_of(later)->overlaps;
    uint64_t distance = overlaps->number - number;
    return distance < OVERLAP_WINDOW && overlaps->unordered >> distance & 1 ? MAY_OVERTAKE
           : overlaps->primary == number                                    ? FOLLOWS_AT_WAIT
                                                                            : FOLLOWS;
}

static bool host_can_see(const Subject *subject, uint64_t address)
{
    return grid_of(subject)->surroundings->owner_of(address) != OWNED_BY_DEVICE;
}

/* With an error it counts as checked, even if it never ends. */
static void note_error(const Subject *subject)
{
    observed_outcome(((const Observed *)subject)->launch, NULL);
}

static bool excuses(const Subject *subject, Stamp earlier, Stamp later)
{
    return teams_excuse(grid_of(subject)->function->kernel, earlier, later);
}

Observed *observed_open(Launch *launch)
{
    static const Feed feed = {sizeof(Observed), refer,      code_around, relate,
                              host_can_see,     note_error, excuses};
    const Grid *grid = launch->grid;
    Observed *observed = launch->blocks <= UINT32_MAX ? malloc(sizeof *observed) : NULL;
    if (!observed)
        return NULL;
    Subject subject = {&feed,
                       grid->mark,
                       .blocks = (uint32_t)launch->blocks,
                       launch->cluster_size,
                       (launch->threads + LANES - 1) / LANES,
                       launch->shared_size,
                       .is_compared = grid->overlaps.number,
                       .is_dependent = grid->overlaps.primary,
                       .has_teams = teams_begin(launch)};
    memcpy(subject.box, grid->grid, sizeof subject.box);
    memcpy(subject.block, grid->block, sizeof subject.block);
    *observed = (Observed){subject, *grid, launch};
    observed->state = grid_open(&observed->subject);
    return observed;
}
