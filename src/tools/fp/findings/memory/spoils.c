#include "tools/fp/findings/memory/spoils.h"

#include "tools/fp/findings/verdict.h"

#include <stdlib.h>

bool spoils_touch(const Spoils *spoils, Span span)
{
    for (size_t i = 0; i < spoils->count; i++)
        if (spans_overlap(spoils->items[i].span, span))
            return true;
    return false;
}

void spoils_mark_read(History *history, Spoil *spoil, uint64_t reader)
{
    if (!spoil->is_unread || reader <= spoil->launch)
        return;
    Spoils *spoils = history->spoils;
    bool is_vague = spoil->kind == SPOIL_VAGUE;
    for (Spoil *each = is_vague ? spoils->items : spoil;
         each < (is_vague ? spoils->items + spoils->count : spoil + 1); each++) {
        if (each->is_unread && each->kind == spoil->kind && each->launch == spoil->launch &&
            each->class == spoil->class && origins_are_equal(&each->origins, &spoil->origins)) {
            each->is_unread = false;
            each->reader = reader;
            verdict_see_read(history, &each->origins, each->class, each->launch, reader);
        }
    }
}

static void find_reader(History *history, Spoil *spoil, uint64_t until)
{
    const Launch *writer = past_launch(history->past, spoil->launch);
    while (writer && spoil->is_unread && spoil->seen_until < until) {
        const Launch *launch = past_launch(history->past, ++spoil->seen_until);
        if (!launch || !past_points_into(history->past, launch, ALL_PARAMETERS, spoil->span) ||
            launch->state != LAUNCH_CHECKED || !calls_by_library(history->calls, launch->place))
            continue;
        bool reads = past_points_into(history->past, launch, launch->reach.reads, spoil->span);
        if ((reads && launch->reach.stores) ||
            (calls_are_one(history->calls, writer->place, launch->place) &&
             calls_share_module(history->calls, writer->place, launch->place)))
            spoils_mark_read(history, spoil, launch->number);
        else if (!reads) /* the memory has a new use */
            spoil->seen_until = UINT64_MAX;
    }
}

void spoils_find_readers(History *history)
{
    for (size_t i = 0; i < history->spoils->count; i++)
        find_reader(history, &history->spoils->items[i], past_latest_launch(history->past));
}

static void drop(History *history, Spoil *spoil, uint64_t launch)
{
    Spoils *spoils = history->spoils;
    find_reader(history, spoil, MIN(launch, past_latest_launch(history->past)));
    free(spoil->words);
    *spoil = spoils->items[--spoils->count];
}

static bool continues(const Spoil *known, const Spoil *spoil)
{
    return known->launch == spoil->launch && known->span.start == spoil->span.start &&
           known->kind == spoil->kind && known->class == spoil->class &&
           (known->site == spoil->site || spoil->kind != SPOIL_WORDS) &&
           origins_are_equal(&known->origins, &spoil->origins);
}

/* A buffer that is stored to at many addresses is taken to be filled anew. */
static bool replaces(const Spoil *spoil, const Spoil *known)
{
    bool is_surer = known->kind < SPOIL_VAGUE && spoil->kind >= SPOIL_VAGUE;
    return known->launch < spoil->launch && known->span.start == spoil->span.start &&
           known->class == spoil->class && spoil->kind != SPOIL_WORDS && !is_surer;
}

static Spoil *find_or_add(History *history, const Spoil *spoil)
{
    Spoils *spoils = history->spoils;
    if (spoils->latest < spoils->count && continues(&spoils->items[spoils->latest], spoil))
        return &spoils->items[spoils->latest];
    for (size_t i = spoils->count; i--;)
        if (replaces(spoil, &spoils->items[i]))
            drop(history, &spoils->items[i], spoil->launch);
    Spoil *oldest = spoils->items;
    for (Spoil *known = spoils->items; known < spoils->items + spoils->count; known++) {
        if (continues(known, spoil))
            return known;
        oldest = known->launch < oldest->launch ? known : oldest;
    }
    if (spoils->count == KEPT_SPOILS)
        drop(history, oldest, spoil->launch);
    Spoil *added = &spoils->items[spoils->count++];
    spoils->changes++;
    *added = *spoil;
    added->seen_until = spoil->launch;
    added->is_unread = spoil->kind != SPOIL_LOADED &&
                       verdict_see_store(history, &spoil->origins, spoil->class, spoil->launch);
    return added;
}

void spoils_add(History *history, Spoil spoil)
{
    Spoil *known = find_or_add(history, &spoil);
    history->spoils->latest = (size_t)(known - history->spoils->items);
    known->span.last = MAX(known->span.last, spoil.span.last);
    if (known->kind != SPOIL_WORDS)
        return;
    size_t count = known->word_count;
    if (!(count & (count - 1)))
        known->words = reallocarray(known->words, MAX(2 * count, 1), sizeof *known->words);
    if (!known->words)
        fail(history->reading->job, REASON_OUT_OF_MEMORY, "out of memory");
    known->words[known->word_count++] = spoil.span.last;
}

void spoils_add_store(History *history, Spoil spoil, uint64_t address, uint64_t parameters)
{
    if (address) {
        spoil.span = past_buffer_up_to(history->past, spoil.launch, parameters, address);
        spoils_add(history, spoil);
        return;
    }
    const Launch *launch = past_launch(history->past, spoil.launch);
    bool has_buffer = false;
    spoil.kind = SPOIL_VAGUE;
    for (uint32_t cursor = 0;
         (address = past_next_pointer(history->past, launch, parameters, &cursor)) || !has_buffer;
         has_buffer = true) {
        spoil.span = (Span){address, address};
        spoils_add(history, spoil);
    }
}

void spoils_close(Spoils *spoils)
{
    while (spoils->count)
        free(spoils->items[--spoils->count].words);
}
