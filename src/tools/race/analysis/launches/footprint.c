#include "tools/race/analysis/launches/footprint.h"

#include "tools/race/analysis/shortage.h"
#include "tools/race/analysis/sites.h"

/* The line's prints start at `first`. Null after a shortage. */
static Print *print_for(Footprint *footprint, size_t first, const Line *line, Stamp stamp)
{
    for (size_t i = first; i < footprint->count; i++)
        if (footprint->prints[i].stamp.site == stamp.site)
            return &footprint->prints[i];
    if (footprint->count == footprint->capacity) {
        size_t capacity = MAX(2 * footprint->capacity, 16);
        Print *more = realloc(footprint->prints, capacity * sizeof *more);
        if (!more) {
            race_shortages++;
            return NULL;
        }
        footprint->prints = more;
        footprint->capacity = capacity;
    }
    footprint->prints[footprint->count] = (Print){line->number, stamp};
    return &footprint->prints[footprint->count++];
}

static void add_line(Footprint *footprint, const Line *line)
{
    size_t first = footprint->count;
    Print *print = NULL;
    for (Slot slot = 0; slot < SLOTS; slot++) {
        const Stamp *stamps = line->stamps[slot];
        for (unsigned byte = 0; stamps && byte < LINE_BYTES; byte += 1U << line->shift) {
            Stamp stamp = stamps[byte >> line->shift];
            if (!stamp.time)
                continue;
            if (!print || print->stamp.site != stamp.site)
                print = print_for(footprint, first, line, stamp);
            if (print)
                bytes_add(&print->bytes, byte, 1U << line->shift);
        }
    }
}

Footprint footprint_of(const Shadow *shadow)
{
    Footprint footprint = {0};
    for (const struct Stripe *stripe = shadow->stripes; stripe < shadow->stripes + STRIPES;
         stripe++)
        for (size_t i = 0; i < stripe->capacity; i++)
            if (stripe->lines[i])
                add_line(&footprint, stripe->lines[i]);
    return footprint;
}

static int compare_lines(const void *left, const void *right)
{
    const Print *a = left, *b = right;
    return (a->line > b->line) - (a->line < b->line);
}

static void sort(Footprint *footprint)
{
    if (footprint->count && !footprint->is_sorted)
        qsort(footprint->prints, footprint->count, sizeof(Print), compare_lines);
    footprint->is_sorted = true;
}

static bool writes(const Print *print)
{
    return site_by_id(print->stamp.site)->kind != ACCESS_LOAD;
}

static bool compare_prints(const Print *a, const Print *b, Conflict *conflict, void *context)
{
    for (size_t i = 0; (writes(a) || writes(b)) && i < COUNT(a->bytes.words); i++) {
        uint64_t both = a->bytes.words[i] & b->bytes.words[i];
        if (both)
            return conflict(a, b, (a->line << LINE_BITS) + 64 * i + (unsigned)__builtin_ctzll(both),
                            context);
    }
    return true;
}

bool footprints_compare(Footprint *a, Footprint *b, Conflict *conflict, void *context)
{
    sort(a);
    sort(b);
    for (size_t i = 0, first = 0; i < a->count; i++) {
        while (first < b->count && b->prints[first].line < a->prints[i].line)
            first++;
        for (size_t j = first; j < b->count && b->prints[j].line == a->prints[i].line; j++)
            if (!compare_prints(&a->prints[i], &b->prints[j], conflict, context))
                return false;
    }
    return true;
}
