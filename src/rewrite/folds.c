/* A watched value needs no fold of its own if another fold of the group fails whenever it would. */
#include "rewrite/groups.h"

/* What the folds so far say of a register's value, in all lanes. */
typedef struct {
    uint32_t until; /* the instructions before this one read that value */
    bool is_tolerated;
} Cover;

static bool has_bit(uint8_t mask, unsigned number)
{
    return mask >> number & 1;
}

uint32_t next_write(const Subject *subject, const Group *group, uint32_t index, unsigned id)
{
    while (index < group->end && !regset_has(&subject->program->insns[index].defs, id))
        index++;
    return index;
}

/* Whether a site from `from` on, at an instruction up to `until`, fails its test whenever value
   `number` of `site`, which is in register `id`, would. */
static bool is_carried(const Subject *subject, const Group *group, const Site *site,
                       unsigned number, unsigned id, const Site *from, uint32_t until)
{
    const Site *end = &subject->sites.items[group->first_site + group->site_count];
    for (const Site *later = from; later < end && later->index <= until; later++) {
        for (unsigned i = 0; i < later->input_count; i++) {
            unsigned tested = has_bit(later->watched, i) ? i : WATCHED_RESULT;
            if (has_bit(later->carried, i) && input_id(&later->inputs[i]) == id &&
                guard_covers(later->guard, site->guard) &&
                has_bit(later->tolerated, tested) <= has_bit(site->tolerated, number))
                return true;
        }
    }
    return false;
}

static void cover(const Subject *subject, const Group *group, const Site *site, unsigned number,
                  Cover *covers)
{
    bool is_result = number == WATCHED_RESULT;
    unsigned id = is_result ? site->result : input_id(&site->inputs[number]);
    if (is_true(site->guard) && (has_bit(site->summed, number) || (is_result && site->picks_input)))
        covers[id] = (Cover){next_write(subject, group, site->index + is_result, id) + 1,
                             has_bit(site->tolerated, number)};
}

static uint8_t find_folded_inputs(const Subject *subject, const Group *group, const Site *site,
                                  Cover *covers)
{
    uint8_t folded = site->watched & 1U << WATCHED_ARRIVAL;
    for (unsigned i = 0; i < site->input_count; i++) {
        unsigned id = input_id(&site->inputs[i]);
        if (!has_bit(site->watched, i) || id == REG_ID_COUNT)
            continue;
        bool is_covered = has_bit(site->summed, i) && site->examining == EXAMINE_IF_TRIPPED &&
                          site->index < covers[id].until &&
                          covers[id].is_tolerated <= has_bit(site->tolerated, i);
        if (is_covered || is_carried(subject, group, site, i, id, site + 1,
                                     next_write(subject, group, site->index, id)))
            continue;
        folded |= (uint8_t)(1U << i);
        cover(subject, group, site, i, covers);
    }
    return folded;
}

/* The first place where the result has arrived anyway, or the last where it still exists. */
static uint32_t find_fold(const Subject *subject, const Group *group, const Site *site)
{
    const Program *program = subject->program;
    const Insn *insns = program->insns, *producer = &insns[site->index];
    const Site *later = site, *end = &subject->sites.items[group->first_site + group->site_count];
    while (later < end && later->index == site->index)
        later++;
    uint32_t last = next_write(subject, group, site->index + 1, site->result);
    if (!has_bit(site->watched, WATCHED_RESULT) ||
        is_carried(subject, group, site, WATCHED_RESULT, site->result, later, last))
        return NO_FOLD;
    int cycles = program->arch->latencies->reg[producer->pipe][PIPE_FMA];
    uint32_t at = site->index + 1;
    for (; at < last; at++) {
        cycles -= insns[at - 1].control.stall;
        bool was_read = at - 1 > site->index && regset_has(&insns[at - 1].uses, site->result);
        if (producer->is_queued ? was_read : cycles <= 0)
            break;
    }
    return at;
}

void plan_folds(const Subject *subject, Group *group)
{
    Cover covers[REG_ID_COUNT] = {0};
    for (unsigned s = 0; s < group->site_count; s++) {
        const Site *site = &subject->sites.items[group->first_site + s];
        SitePlan *plan = &group->sites[s];
        plan->fold_at = find_fold(subject, group, site);
        if (site->examining == EXAMINE_TALLY) {
            plan->folded = site->watched & 1;
            continue;
        }
        plan->folded = find_folded_inputs(subject, group, site, covers);
        if (plan->fold_at != NO_FOLD || site->picks_input)
            cover(subject, group, site, WATCHED_RESULT, covers);
        bool stays = next_write(subject, group, site->index + 1, site->result) == group->end;
        plan->result = plan->fold_at == NO_FOLD ? RESULT_CARRIED
                       : stays                  ? RESULT_IN_PLACE
                                                : RESULT_LOST;
    }
}
