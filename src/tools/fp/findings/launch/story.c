#include "tools/fp/findings/launch/story.h"

#include "base/tree.h"
#include "tools/fp/findings/launch/screened.h"
#include "tools/fp/findings/launch/steps.h"

FpClass story_class_of_bits(uint32_t word, FpPick pick, FpFormat *format)
{
    static const struct {
        uint32_t bits, mask;
        FpClass class;
        FpFormat format;
    } usual[] = {
        {0x7f800000, ~0U, CLASS_INF, FP_F32},        {0x7fc00000, ~0U, CLASS_NAN, FP_F32},
        {0x7fffffff, ~0U, CLASS_NAN, FP_F32},        {0x7ff00000, ~0U, CLASS_INF, FP_F64_HIGH},
        {0x7ff80000, ~0U, CLASS_NAN, FP_F64_HIGH},   {0x7f800000, ~0U << 16, CLASS_INF, FP_BF16},
        {0x7fc00000, ~0U << 16, CLASS_NAN, FP_BF16}, {0x7c000000, ~0U << 16, CLASS_INF, FP_F16},
        {0x7e000000, ~0U << 16, CLASS_NAN, FP_F16},  {0x7fff0000, ~0U << 16, CLASS_NAN, FP_F16},
    };
    word = (pick == FP_PICK_LOW ? word << 16 | 1 : word) & INT32_MAX;
    for (size_t i = 0; i < COUNT(usual); i++) {
        *format = usual[i].format;
        if ((word & usual[i].mask) == usual[i].bits)
            return usual[i].class;
    }
    return CLASS_FINITE;
}

void story_add(LaunchLog *launch, const Event *event)
{
    FpTag tag = SITE_TAG(launch->kernel->code, event->site);
    Sighting sighting = {*event, tag.source};
    if (!is_traced(&sighting) || event->outcomes & FP_ENDS_TRACE)
        launch->gaps |= event->outcomes & FP_WITH_NAN ? CLASS_INF | CLASS_NAN : CLASS_INF;
    launch->kernel->has_flooded |= launch->gaps != 0;
    launch->kernel->may_be_hushed |=
        tag.lenient && tag.operation < FP_STORE && launch->gaps & CLASS_NAN;
    if (tag.moved && tag.source != FP_E4M3) {
        FpClass class = story_class_of_bits(event->inputs[0], fp_pick(tag, 0), &sighting.format);
        if (!class)
            return;
        sighting.event.outcomes &= ~(fp_birth(0) - 1);
        sighting.event.outcomes |= fp_outcome(0, class, CLASS_FINITE);
    }
    launch->stored |= tag.operation >= FP_STORE ? sighting.event.outcomes : 0;
    *VEC_ADD(&launch->job, &launch->sightings) = sighting;
}

void story_learn(const Reading *reading, KnownKernel *kernel, const Event *event)
{
    FpOperation operation = SITE_TAG(kernel->code, event->site).operation;
    kernel->paths->outcomes[event->site] |= event->outcomes;
    if (operation == FP_TO_SHARED)
        kernel->witnessed |= event->outcomes;
    for (FpClass class = CLASS_INF; class <= CLASS_NAN && operation < FP_TO_SHARED; ++class) {
        const Event **example = &kernel->examples[event->site][class == CLASS_NAN];
        if (event->outcomes & fp_any_operand(class, CLASS_FINITE) && !*example)
            *example = job_copy(reading->scratch, event, sizeof *event);
    }
}

/* Of some addresses only the low word was kept. The rest is that of the nearest pointer below. */
static void complete_address(const Story *s, Sighting *sighting)
{
    uint32_t *words = &sighting->event.inputs[FP_ADDRESS_INPUT], cursor = 0, nearest = UINT32_MAX;
    if (operation_of(s, sighting) != FP_LOAD || words[1] != 1)
        return;
    uint64_t address = 0;
    for (uint64_t pointer;
         (pointer = past_next_pointer(s->history->past, &s->noted,
                                      wiring_of(s, sighting)->parameters, &cursor));) {
        uint32_t distance = words[0] - (uint32_t)pointer;
        if (distance < nearest)
            address = pointer + (nearest = distance);
    }
    store_le(words, sizeof address, nearest <= INT32_MAX ? address : 0);
}

/* Follows the new events that have, or lack, any of these outcomes. */
static void follow_threads(Story *s, uint32_t outcomes, bool have_them)
{
    for (size_t i = s->launch->followed; i < s->launch->sightings.count; i++) {
        Sighting *sighting = &s->launch->sightings.items[i];
        if ((bool)(sighting->event.outcomes & outcomes) != have_them)
            continue;
        starts_find_births(s, sighting);
        if (is_traced(sighting))
            threads_follow(s, sighting);
    }
}

static void follow(Story *s)
{
    LaunchLog *launch = s->launch;
    for (size_t i = launch->followed; i < launch->sightings.count; i++)
        complete_address(s, &launch->sightings.items[i]);
    VEC_EACH (sighting, &launch->sightings)
        story_learn(s->history->reading, s->kernel, &sighting->event);
    VEC_EACH (start, &launch->starts)
        pool_spread(s, start);
    /* Where only the Infs have gaps, the NaNs' trace asks the pool about them. */
    uint32_t later = launch->gaps == CLASS_INF ? FP_WITH_NAN : 0;
    follow_threads(s, later, false);
    if (later) {
        pool_resolve(s, later);
        follow_threads(s, later, true);
    }
    if (launch->gaps)
        pool_follow(s);
    for (size_t i = launch->followed; i < launch->sightings.count; i++)
        subnormals_add_fate(s, &launch->sightings.items[i]);
    VEC_EACH (strand, &s->strands)
        endings_add_recodings(s, strand);
    VEC_EACH (sighting, &launch->sightings) {
        if (fp_is_boundary(operation_of(s, sighting)))
            s->kernel->paths->outcomes[sighting->event.site] = 0;
    }
}

void story_follow(History *history, LaunchLog *launch)
{
    Launch *noted = past_launch(history->past, launch->number);
    Story s = {.history = history,
               .launch = launch,
               .kernel = launch->kernel,
               .noted = noted ? *noted : (Launch){.reach.reads = ALL_PARAMETERS}};
    launch->is_resumed |= noted && noted->saw_value && !launch->followed;
    if (noted)
        noted->saw_value = true;
    (fp_settings(history->reading->settings)->screen ? screened_follow : follow)(&s);
    launch->followed = launch->sightings.count;
    job_release(&s.job);
}

void story_release(LaunchLog *launch)
{
    tree_release(launch->held);
    job_release(&launch->job);
}

typedef struct {
    History *history;
    Ending ending;
    FpClass class;
} Arrival;

static void tell_arrival(const Origins *origins, void *argument)
{
    const Arrival *arrival = argument;
    verdict_see_ending(arrival->history, origins, arrival->ending, arrival->class);
}

void story_follow_copy(History *history, const Note *note)
{
    Ending ending = {FATE_HOST, .is_scalar = note->size <= sizeof(double), .launch = note->launch,
                     .place = note->place};
    for (FpClass class = CLASS_INF; class <= CLASS_NAN; ++class)
        memory_trace_copy(history, note, class, tell_arrival, &(Arrival){history, ending, class});
}
