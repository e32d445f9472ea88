/* The race detector against plain references, on seeded random input. */
#include "support.h"

#include "../fixtures/scripts.h"
#include "tools/race/analysis/view.h"
#include "tools/race/observer/detector.h"

#include <sys/mman.h>

/* Views against full vector clocks. */

enum {
    VIEW_BLOCKS = 3,
    KEYS = VIEW_BLOCKS << BLOCK_BITS,
    KEPT_VIEWS = 8
};

typedef struct {
    View *view;
    uint32_t times[KEYS];
} Clock;

/* The blocks lie far apart. */
static uint64_t key_at(unsigned index)
{
    static const uint32_t blocks[VIEW_BLOCKS] = {0, 5, UINT32_MAX};
    return thread_key(blocks[index >> BLOCK_BITS], index % (1 << BLOCK_BITS));
}

static void add_at_random(Clock *clock, uint32_t time)
{
    unsigned first = random_below(VIEW_BLOCKS) << BLOCK_BITS | random_below(3) << WARP_BITS;
    bool is_block = !random_below(8);
    uint32_t lanes = random_below(3) ? random_below(UINT32_MAX) * 3 : 1U << random_below(LANES);
    if (is_block)
        first &= -1U << BLOCK_BITS;
    view_absorb(&clock->view, is_block ? view_of_range(key_at(first), BLOCK_BITS, time)
                                       : view_of_lanes(key_at(first), lanes, time));
    for (unsigned i = 0; i < (is_block ? 1 << BLOCK_BITS : LANES); i++)
        if (is_block || lanes >> i & 1)
            clock->times[first + i] = MAX(clock->times[first + i], time);
}

TEST(views_are_vector_clocks)
{
    static Clock clocks[KEPT_VIEWS];
    for (uint32_t round = 1; round < 1500; round++) {
        Clock *clock = &clocks[random_below(KEPT_VIEWS)],
              *other = &clocks[random_below(KEPT_VIEWS)];
        unsigned block = random_below(4 * (size_t)VIEW_BLOCKS);
        add_at_random(other, 1 + random_below(round));
        view_absorb(&clock->view,
                    block < VIEW_BLOCKS
                        ? view_of_block(other->view, key_at(block << BLOCK_BITS) >> BLOCK_BITS)
                        : view_hold(other->view));
        for (unsigned i = 0; i < KEYS; i++) {
            if (block >= VIEW_BLOCKS || i >> BLOCK_BITS == block)
                clock->times[i] = MAX(clock->times[i], other->times[i]);
            if (view_has(clock->view, key_at(i), clock->times[i] + 1) ||
                (clock->times[i] && !view_has(clock->view, key_at(i), clock->times[i])))
                assert_int_equal(i, KEYS);
        }
        if (!random_below(10)) {
            view_drop(other->view);
            *other = (Clock){0};
        }
    }
    for (unsigned i = 0; i < KEPT_VIEWS; i++)
        view_drop(clocks[i].view);
}

/* Whole programs. Each flag is set once, so what is ordered does not depend on the schedule. */

enum {
    ACTORS = SCRIPT_BLOCKS * SCRIPT_WARPS,
    MOST_EVENTS = SCRIPT_STEPS - 1,
    WORDS = 3
};

/* Events are in an order in which they can run. */
typedef struct {
    struct Act {
        Deed deed;
        unsigned actor, word;
    } events[MOST_EVENTS];
    unsigned count;
} Story;

static unsigned block_of(const struct Act *event)
{
    return event->actor / SCRIPT_WARPS;
}

static void add(Story *story, Deed deed, unsigned actor, unsigned word)
{
    story->events[story->count++] = (struct Act){deed, actor, word};
}

static void add_fence_or_not(Story *story, unsigned actor)
{
    unsigned choice = random_below(12);
    if (choice)
        add(story, choice < 3 ? DO_BLOCK_FENCE : DO_FENCE, actor, 0);
}

/* A baton goes round, so that most accesses are nearly ordered. A word has two readers at most,
   which is as many as the detector keeps. */
static Story random_story(void)
{
    Story story = {0};
    unsigned actor = random_below(ACTORS), flags = 0, length = 4 + random_below(MOST_EVENTS - 12);
    unsigned readers = random_below(ACTORS);
    while (story.count < length) {
        unsigned word = random_below(WORDS), next = random_below(ACTORS);
        if (random_below(2))
            add(&story, (actor + word + readers) % 3 || random_below(4) == 0 ? DO_STORE : DO_LOAD,
                actor, word);
        if (!random_below(4)) {
            if (random_below(2))
                add_fence_or_not(&story, actor);
            add(&story, DO_BARRIER, actor, 0);
            actor ^= 1;
            if (random_below(2))
                continue;
        } else {
            add_fence_or_not(&story, actor);
        }
        add(&story, DO_SIGNAL, actor, flags);
        add(&story, DO_WAIT, actor = next, flags++);
        add_fence_or_not(&story, actor);
    }
    return story;
}

static bool is_fence(const struct Act *event)
{
    return event->deed == DO_FENCE || event->deed == DO_BLOCK_FENCE;
}

/* Whether a thread or a barrier leads straight from `a` to the later `b`. */
static bool follows_locally(const struct Act *a, const struct Act *b)
{
    return a->actor == b->actor ||
           (block_of(a) == block_of(b) && (a->deed == DO_BARRIER || b->deed == DO_BARRIER));
}

static bool hears(const struct Act *a, const struct Act *b)
{
    return a->deed == DO_SIGNAL && b->deed == DO_WAIT && a->word == b->word;
}

/* The events from which `last` can be reached by local steps alone, or also by flags: all of them,
   or those within its block. */
static uint64_t reaching(const Story *story, unsigned last, bool by_flags, bool in_block)
{
    uint64_t set = 1ULL << last;
    for (unsigned a = last; a--;) {
        for (unsigned b = a + 1; b <= last; b++) {
            const struct Act *from = &story->events[a], *to = &story->events[b];
            bool is_flag =
                by_flags && hears(from, to) && (!in_block || block_of(from) == block_of(to));
            set |= (uint64_t)(set >> b & 1 && (follows_locally(from, to) || is_flag)) << a;
        }
    }
    return set;
}

/* Within a block: local steps, and a fence that local steps lead from to a flag. */
static uint64_t ordered_in_block(const Story *story, const uint64_t *ordered, unsigned last)
{
    const struct Act *events = story->events;
    uint64_t set = 1ULL << last;
    for (unsigned a = 0; a < last; a++) {
        if (follows_locally(&events[a], &events[last]))
            set |= ordered[a];
        if (!hears(&events[a], &events[last]) || block_of(&events[a]) != block_of(&events[last]))
            continue;
        uint64_t local = reaching(story, a, false, false);
        for (unsigned fence = 0; fence < a; fence++)
            set |= local >> fence & 1 && is_fence(&events[fence]) ? ordered[fence] : 0;
    }
    return set;
}

/* What was before a device's fence from which any chain leads to `last`. */
static uint64_t flushed_to(const Story *story, const uint64_t *ordered, unsigned last)
{
    uint64_t set = 0, chain = reaching(story, last, true, false);
    for (unsigned fence = 0; fence <= last; fence++)
        set |= chain >> fence & 1 && story->events[fence].deed == DO_FENCE ? ordered[fence] : 0;
    return set;
}

static bool loads_before_barrier(const Story *story, unsigned load)
{
    const struct Act *events = story->events;
    for (unsigned i = load; events[load].deed == DO_LOAD && i < story->count; i++)
        if (events[i].deed == DO_BARRIER && block_of(&events[i]) == block_of(&events[load]))
            return true;
    return false;
}

/* Whether a barrier excuses a load depends on the schedule, so there are two answers. */
static bool has_race(const Story *story, bool barriers_excuse_loads)
{
    const struct Act *events = story->events;
    uint64_t ordered[MOST_EVENTS];
    for (unsigned b = 0; b < story->count; b++) {
        ordered[b] = ordered_in_block(story, ordered, b);
        if (events[b].deed != DO_LOAD && events[b].deed != DO_STORE)
            continue;
        uint64_t own = ordered[b] | flushed_to(story, ordered, b), others = 0;
        uint64_t within = reaching(story, b, true, true);
        for (unsigned fence = 0; fence < b; fence++)
            if (within >> fence & 1 && events[fence].deed == DO_FENCE)
                others |= flushed_to(story, ordered, fence);
        for (unsigned a = 0; a < b; a++) {
            if (barriers_excuse_loads && block_of(&events[a]) != block_of(&events[b]) &&
                (loads_before_barrier(story, a) || loads_before_barrier(story, b)))
                continue;
            bool conflicts = events[a].word == events[b].word &&
                             (events[a].deed == DO_STORE ||
                              (events[a].deed == DO_LOAD && events[b].deed == DO_STORE));
            if (conflicts &&
                !((block_of(&events[a]) == block_of(&events[b]) ? own : others) >> a & 1))
                return true;
        }
    }
    return false;
}

static void write_script(const Story *story, Script *script)
{
    unsigned lengths[ACTORS] = {0};
    *script = (Script){0};
    for (const struct Act *event = story->events; event < story->events + story->count; event++) {
        for (unsigned actor = 0; actor < ACTORS; actor++) {
            if (actor != event->actor &&
                (event->deed != DO_BARRIER || actor / SCRIPT_WARPS != block_of(event)))
                continue;
            script->steps[actor][lengths[actor]].deed = event->deed;
            script->steps[actor][lengths[actor]++].word = (int)event->word;
        }
    }
}

static uint64_t races_in(const LogHeader *log)
{
    uint64_t count = 0;
    for (EntryId id = 0; (id = log_next(log, id));) {
        const FindingEntry *entry = log_entry(log, id, ENTRY_FINDING, sizeof *entry, &(size_t){0});
        count +=
            entry && !entry->is_withdrawn && entry->severity == SEVERITY_ERROR ? entry->count : 0;
    }
    return count;
}

TEST(random_programs_race_when_the_reference_says_so)
{
    enum {
        PROGRAMS = 600
    };
    static Script script;
    const Script *address = &script;
    LogHeader *log = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(log, MAP_FAILED);
    Module *module = module_load(fixture("scripts.cubin"), &(Failure){0});
    assert_non_null(module);
    memory_add((Region){(uint64_t)&script, sizeof script});
    Grid grid = {module_function(module, "follow"),
                 {SCRIPT_BLOCKS, 1, 1},
                 {SCRIPT_WARPS * LANES, 1, 1},
                 .parameters = {(const uint8_t *)&address, sizeof(Script *)},
                 .mark = {log},
                 .observer = &race_detector};
    unsigned racy = 0, clean = 0;
    for (unsigned round = 0; round < PROGRAMS; round++) {
        Story story = random_story();
        write_script(&story, &script);
        setenv(SEED_VARIABLE, job_format(&test_job, "%u", round), 1);
        if (round % 4 == 3) /* on all cores */
            unsetenv(SEED_VARIABLE);
        uint64_t before = races_in(log);
        assert_int_equal(execute_grid(&grid), FAULT_NONE);
        bool must = has_race(&story, true), may = has_race(&story, false);
        assert_in_range(2 * round + (races_in(log) != before), 2 * round + must, 2 * round + may);
        racy += must;
        clean += !may;
    }
    assert_true(racy > PROGRAMS / 4 && clean > PROGRAMS / 4 && racy + clean > PROGRAMS * 9 / 10);
    module_unload(module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_are_vector_clocks),
        cmocka_unit_test(random_programs_race_when_the_reference_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
