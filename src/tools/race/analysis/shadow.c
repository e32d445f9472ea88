#include "tools/race/analysis/shadow.h"

#include "base/vec.h"
#include "tools/race/analysis/shortage.h"

static size_t cells_of(const Line *line)
{
    return LINE_BYTES >> line->shift;
}

Stamp *line_stamps(Line *line, Slot slot)
{
    if (!line->stamps[slot])
        line->stamps[slot] = race_alloc(cells_of(line), sizeof(Stamp));
    return line->stamps[slot];
}

Knowledge **line_messages(Line *line)
{
    if (!line->messages)
        line->messages = race_alloc(cells_of(line), sizeof(Knowledge *));
    return line->messages;
}

uint32_t *line_values(Line *line)
{
    if (!line->values)
        line->values = race_alloc(cells_of(line), sizeof(uint32_t));
    return line->values;
}

static void free_arrays(Line *line)
{
    free(line->values);
    for (Slot slot = 0; slot < SLOTS; slot++)
        free(line->stamps[slot]);
    for (size_t cell = 0; line->messages && cell < cells_of(line); cell++)
        knowledge_drop(line->messages[cell]);
    free(line->messages);
}

bool line_refine(Line *line, unsigned size)
{
    unsigned shift = (unsigned)__builtin_ctz(size);
    if (!line->is_used)
        line->shift = shift;
    line->is_used = true;
    if (line->shift <= shift)
        return true;
    Line fine = {line->number, shift, true, .suspects = line->suspects};
    memcpy(fine.roles, line->roles, sizeof fine.roles);
    unsigned split = line->shift - shift;
    bool is_whole = !line->messages || line_messages(&fine);
    for (size_t cell = 0; fine.messages && cell < cells_of(&fine); cell++)
        fine.messages[cell] = knowledge_hold(line->messages[cell >> split]);
    is_whole &= !line->values || line_values(&fine);
    for (size_t cell = 0; line->values && fine.values && cell < cells_of(&fine); cell++)
        fine.values[cell] = line->values[cell >> split];
    for (Slot slot = 0; slot < SLOTS; slot++) {
        is_whole &= !line->stamps[slot] || line_stamps(&fine, slot);
        for (size_t cell = 0; fine.stamps[slot] && cell < cells_of(&fine); cell++)
            fine.stamps[slot][cell] = line->stamps[slot][cell >> split];
    }
    free_arrays(line);
    *line = fine;
    return is_whole;
}

void line_clear(Line *line)
{
    free_arrays(line);
    for (Suspect *suspect; (suspect = line->suspects); free(suspect))
        line->suspects = suspect->next;
}

void shadow_open(Shadow *shadow)
{
    for (unsigned i = 0; i < STRIPES; i++)
        shadow->stripes[i] = (struct Stripe){PTHREAD_MUTEX_INITIALIZER};
}

void shadow_close(Shadow *shadow, void (*last_look)(Line *line, void *context), void *context)
{
    for (struct Stripe *stripe = shadow->stripes; stripe < shadow->stripes + STRIPES; stripe++) {
        for (size_t i = 0; i < stripe->capacity; i++) {
            Line *line = stripe->lines[i];
            if (!line)
                continue;
            last_look(line, context);
            line_clear(line);
            free(line);
        }
        free(stripe->lines);
    }
}

/* Always from the lowest up, so that two threads cannot wait for each other. */
bool shadow_lock(Shadow *shadow, uint64_t stripes)
{
    bool has_waited = false;
    for (; stripes; stripes &= stripes - 1) {
        pthread_mutex_t *lock = &shadow->stripes[__builtin_ctzll(stripes)].lock;
        if (pthread_mutex_trylock(lock)) {
            pthread_mutex_lock(lock);
            has_waited = true;
        }
    }
    return has_waited;
}

void shadow_unlock(Shadow *shadow, uint64_t stripes)
{
    for (; stripes; stripes &= stripes - 1)
        pthread_mutex_unlock(&shadow->stripes[__builtin_ctzll(stripes)].lock);
}

static Line **place_of(Line **lines, size_t capacity, uint64_t number)
{
    size_t at = line_hash(number) >> 24 & (capacity - 1);
    while (lines[at] && lines[at]->number != number)
        at = (at + 1) & (capacity - 1);
    return &lines[at];
}

static bool grow(struct Stripe *stripe)
{
    size_t capacity = MAX(2 * stripe->capacity, 8);
    Line **lines = race_alloc(capacity, sizeof(Line *));
    if (!lines)
        return false;
    for (size_t i = 0; i < stripe->capacity; i++)
        if (stripe->lines[i])
            *place_of(lines, capacity, stripe->lines[i]->number) = stripe->lines[i];
    free(stripe->lines);
    stripe->lines = lines;
    stripe->capacity = capacity;
    return true;
}

Line *shadow_line(Shadow *shadow, uint64_t address)
{
    struct Stripe *stripe = &shadow->stripes[stripe_of(address)];
    if (2 * stripe->count >= stripe->capacity && !grow(stripe))
        return NULL;
    Line **place = place_of(stripe->lines, stripe->capacity, address >> LINE_BITS);
    if (!*place && (*place = race_alloc(1, sizeof(Line)))) {
        (*place)->number = address >> LINE_BITS;
        stripe->count++;
    }
    return *place;
}
