#include "tune/search.h"

#include <math.h>
#include <stdlib.h>

enum {
    RUNS_PER_WORD = 2,
    BASE_STEP = 2 * MAX_PATCH_WORDS,
    BASES = STRESS_PATCHES / 2,
    UNRELATED = 5 * BASE_STEP,
    ENOUGH_WEAK = 2000, /* for a correlation to be more than chance */
    SEQUENCE_SPREAD = 8
};
#define CLEAR_DROP 0.02
/* Of the whole time. */
#define PATCH_SHARE 0.2
#define SEQUENCE_SHARE 0.45
#define SPREAD_SHARE 0.25
#define FINAL_SHARE 0.1

typedef struct {
    Job *job;
    Chip *chip;
    uint32_t *weak, *reference; /* by instance */
    unsigned short random[3];
} Search;

/* The patch size */

typedef struct {
    double covariance, variances[2];
} Moments;

static void add_moments(Moments *moments, const uint32_t *a, const uint32_t *b, size_t count)
{
    double sum_a = 0, sum_b = 0, ab = 0, aa = 0, bb = 0;
    for (size_t i = 0; i < count; i++) {
        sum_a += a[i];
        sum_b += b[i];
        ab += a[i] * b[i];
        aa += a[i] * a[i];
        bb += b[i] * b[i];
    }
    moments->covariance += ab - sum_a * sum_b / (double)count;
    moments->variances[0] += aa - sum_a * sum_a / (double)count;
    moments->variances[1] += bb - sum_b * sum_b / (double)count;
}

static uint64_t count_weak(const Search *search, size_t test, Setting setting, unsigned runs,
                           uint32_t *weak)
{
    Chip *chip = search->chip;
    uint64_t total = 0;
    memset(weak, 0, chip->instances * sizeof *weak);
    for (unsigned i = 0; i < runs; i++)
        chip->run(search->job, chip, test, setting, weak);
    for (size_t i = 0; i < chip->instances; i++)
        total += weak[i];
    return total;
}

static uint64_t stress_word(const Search *search, size_t test, uint32_t word, uint32_t *weak)
{
    StressPattern one_word = hopper_pattern;
    one_word.spread = 1;
    Setting setting = {&one_word, word % (BASES * BASE_STEP)};
    return count_weak(search, test, setting, RUNS_PER_WORD, weak);
}

/* Gives the weak outcomes that the figures rest on. */
static uint64_t measure_likeness(Search *search, Tuning *tuning, double seconds)
{
    Chip *chip = search->chip;
    for (uint32_t distance = 0; distance <= MAX_PATCH_WORDS; distance = MAX(1, 2 * distance))
        *VEC_ADD(search->job, &tuning->likeness) = (Likeness){distance};
    *VEC_ADD(search->job, &tuning->likeness) = (Likeness){UNRELATED};
    Moments *moments = NEW(search->job, Moments, tuning->likeness.count);
    uint64_t weak = 0;
    double end = chip->seconds(chip) + seconds;
    do {
        uint32_t base = (uint32_t)nrand48(search->random) % BASES * BASE_STEP;
        for (size_t test = 0; test < BUILT_IN_TESTS; test++) {
            weak += stress_word(search, test, base, search->reference);
            for (size_t i = 0; i < tuning->likeness.count; i++) {
                stress_word(search, test, base + tuning->likeness.items[i].distance, search->weak);
                add_moments(&moments[i], search->reference, search->weak, chip->instances);
            }
        }
    } while (chip->seconds(chip) < end);
    for (size_t i = 0; i < tuning->likeness.count; i++) {
        double scale = sqrt(moments[i].variances[0] * moments[i].variances[1]);
        tuning->likeness.items[i].correlation = scale > 0 ? moments[i].covariance / scale : 0;
    }
    return weak;
}

/* The words of a patch make the same instances weak. It ends where the likeness has fallen half way
   to that of unrelated words. */
static void find_patch(Search *search, Tuning *tuning, double seconds)
{
    uint64_t weak = measure_likeness(search, tuning, seconds);
    const Likeness *point = tuning->likeness.items;
    double same = point->correlation, unrelated = point[tuning->likeness.count - 1].correlation;
    tuning->has_patches = weak >= ENOUGH_WEAK && same - unrelated >= CLEAR_DROP;
    if (!tuning->has_patches)
        return;
    while (point->distance < MAX_PATCH_WORDS && point->correlation > (same + unrelated) / 2)
        point++;
    tuning->best.patch_words = point->distance;
}

/* The sequence and the spread */

static void measure(Search *search, Candidates *candidates, double seconds)
{
    Chip *chip = search->chip;
    double end = chip->seconds(chip) + seconds;
    do {
        uint32_t seed = (uint32_t)nrand48(search->random);
        VEC_EACH (candidate, candidates) {
            Setting setting = {candidate->pattern.spread ? &candidate->pattern : NULL, 0, seed};
            for (size_t test = 0; test < BUILT_IN_TESTS; test++)
                candidate->weak[test] += count_weak(search, test, setting, 1, search->weak);
            candidate->runs += chip->instances;
        }
    } while (chip->seconds(chip) < end);
}

/* Each test weighs the same, unless it is seen too rarely to rank by. All weights are positive, so
   the highest score is Pareto-optimal. */
static double score(const Candidates *candidates, const Candidate *candidate)
{
    double sum = 0;
    for (size_t test = 0; test < BUILT_IN_TESTS; test++) {
        uint64_t most = ENOUGH_WEAK;
        VEC_EACH (other, candidates)
            most = MAX(most, other->weak[test]);
        sum += (double)candidate->weak[test] / (double)most;
    }
    return sum;
}

static Candidate *best_from(const Candidates *candidates, Candidate *first)
{
    Candidate *best = first;
    for (Candidate *each = first; each < candidates->items + candidates->count; each++)
        if (score(candidates, each) > score(candidates, best))
            best = each;
    return best;
}

static void find_sequence(Search *search, Tuning *tuning, double seconds)
{
    Candidates *sequences = &tuning->sequences;
    for (unsigned length = 1; length <= MAX_SEQUENCE; length++) {
        for (unsigned stores = 0; stores < 1U << length; stores++) {
            StressPattern pattern = {tuning->best.patch_words, SEQUENCE_SPREAD};
            for (unsigned i = 0; i < length; i++)
                pattern.sequence[i] = stores >> i & 1 ? 's' : 'l';
            *VEC_ADD(search->job, sequences) = (Candidate){pattern};
        }
    }
    measure(search, sequences, seconds);
    VEC_EACH (place, sequences) {
        Candidate *best = best_from(sequences, place), displaced = *place;
        *place = *best;
        *best = displaced;
    }
    tuning->best = sequences->items[0].pattern;
}

static void find_spread(Search *search, Tuning *tuning, double seconds)
{
    static const uint32_t spreads[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, STRESS_PATCHES};
    for (size_t i = 0; i < COUNT(spreads); i++) {
        tuning->best.spread = spreads[i];
        *VEC_ADD(search->job, &tuning->spreads) = (Candidate){tuning->best};
    }
    measure(search, &tuning->spreads, seconds);
    tuning->best = best_from(&tuning->spreads, tuning->spreads.items)->pattern;
}

Tuning tune_stress(Job *job, Chip *chip, double seconds)
{
    Search search = {job, chip, NEW(job, uint32_t, chip->instances),
                     NEW(job, uint32_t, chip->instances)};
    Tuning tuning = {.best = hopper_pattern};
    find_patch(&search, &tuning, PATCH_SHARE * seconds);
    find_sequence(&search, &tuning, SEQUENCE_SHARE * seconds);
    find_spread(&search, &tuning, SPREAD_SHARE * seconds);
    const StressPattern finalists[] = {
        [FINALIST_SHIPPED] = hopper_pattern, [FINALIST_TUNED] = tuning.best};
    for (size_t i = 0; i < COUNT(finalists); i++)
        *VEC_ADD(job, &tuning.finalists) = (Candidate){finalists[i]};
    measure(&search, &tuning.finalists, FINAL_SHARE * seconds);
    tuning.saw_weak = score(&tuning.finalists, &tuning.finalists.items[FINALIST_TUNED]) > 0;
    return tuning;
}
