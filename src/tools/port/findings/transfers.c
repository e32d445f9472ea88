#include "tools/port/findings/transfers.h"

#include "tools/port/port.h"

#include <inttypes.h>

enum {
    REMEMBERED = 4096
};

/* What the estimate assumes of the bus. */
#define COPY_SECONDS 10e-6
#define PAGEABLE_BYTES_PER_SECOND 10e9
#define PINNED_BYTES_PER_SECOND 25e9

typedef enum {
    SENT_AGAIN,
    SENT_BACK,
    FETCHED_BACK,
    FETCHED_AGAIN
} Pattern;

static const struct {
    const char *name, *title, *earlier;
    Remedy remedy;
} patterns[] = {
    {"sent-again", "unchanged data sent to the device again", "the same data was sent here before",
     REMEDY_KEEP_INPUT},
    {"sent-back", "data goes back and forth",
     "it had come from the device here, and the host did not change it", REMEDY_KEEP_BETWEEN},
    {"fetched-back", "unchanged data copied back to the host",
     "it had been sent here, and the device did not change it", REMEDY_ONE_WAY},
    {"fetched-again", "unchanged data copied to the host again",
     "the same data was copied here before", REMEDY_FETCH_ONCE},
};

/* The latest copy of some contents. */
typedef struct {
    uint64_t hash, size, host;
    uint64_t device; /* 0 once that is freed */
    HostPlace place;
    bool to_host;
} HostCopy;

typedef struct {
    Pattern pattern;
    HostPlace place, earlier;
    uint64_t copies, bytes;
    double seconds;
    uint64_t latest; /* the sequence of the copy that was last counted */
} Waste;

struct Transfers {
    HostCopy ring[REMEMBERED];
    uint64_t count;
    uint64_t repeated; /* the sequence of the last copy that was needless as a whole */
    VEC(Waste) wastes; /* one for each place and pattern */
};

Transfers *transfers_open(Job *job)
{
    return NEW(job, Transfers, 1);
}

/* Equal contents are not enough: two arrays may start alike, and one may be sent to two buffers. */
static bool repeats(const HostCopy *now, const HostCopy *earlier)
{
    if (now->hash != earlier->hash || now->size != earlier->size)
        return false;
    if (now->host != earlier->host)
        return now->device == earlier->device && !now->to_host;
    return now->device == earlier->device || (earlier->to_host && !now->to_host) ||
           (!earlier->device && (!now->to_host || earlier->to_host));
}

static void add_waste(Job *job, Transfers *transfers, const PortNote *note, const HostCopy *earlier)
{
    Pattern pattern = note->kind == NOTE_FETCHED ? (earlier->to_host ? FETCHED_AGAIN : FETCHED_BACK)
                                                 : (earlier->to_host ? SENT_BACK : SENT_AGAIN);
    Waste *waste = NULL;
    VEC_EACH (known, &transfers->wastes) {
        if (known->pattern == pattern && known->place.stack == note->place.stack)
            waste = known;
    }
    if (!waste)
        *(waste = VEC_ADD(job, &transfers->wastes)) = (Waste){pattern, note->place, earlier->place};
    uint64_t copy = note->whole ? note->whole : note->sequence;
    waste->copies += copy != waste->latest;
    waste->latest = copy;
    waste->bytes += note->size;
    waste->seconds += (note->whole ? 0 : COPY_SECONDS) +
                      (double)note->size /
                          (note->is_pinned ? PINNED_BYTES_PER_SECOND : PAGEABLE_BYTES_PER_SECOND);
}

static void take_copy(Job *job, Transfers *transfers, const PortNote *note)
{
    HostCopy now = {note->hash,    note->size,  note->host,
                    note->address, note->place, note->kind == NOTE_FETCHED};
    for (uint64_t age = 1; age <= MIN(transfers->count, REMEMBERED); age++) {
        HostCopy *earlier = &transfers->ring[(transfers->count - age) % REMEMBERED];
        if (repeats(&now, earlier)) {
            if (!note->whole || note->whole != transfers->repeated)
                add_waste(job, transfers, note, earlier);
            if (!note->whole)
                transfers->repeated = note->sequence;
            *earlier = now;
            return;
        }
    }
    transfers->ring[transfers->count++ % REMEMBERED] = now;
}

void transfers_take(Job *job, Transfers *transfers, const PortNote *note)
{
    if (note->kind == NOTE_SENT || note->kind == NOTE_FETCHED)
        take_copy(job, transfers, note);
    if (note->kind != NOTE_FREE || note->size < LEAST_COPY)
        return;
    for (uint64_t i = 0; i < MIN(transfers->count, REMEMBERED); i++)
        if (transfers->ring[i].device - note->address < note->size)
            transfers->ring[i].device = 0;
}

void transfers_report(const Ported *from, const Transfers *transfers)
{
    Job *job = from->reading->job;
    Stacks *stacks = from->reading->stacks;
    VEC_EACH (waste, &transfers->wastes) {
        Finding *finding =
            finding_with_remedy(from, "transfer", patterns[waste->pattern].title,
                                stacks_describe(stacks, waste->place, NULL, (SourceLine){0}),
                                patterns[waste->pattern].remedy);
        finding->count = waste->copies;
        finding->cost = waste->seconds;
        *VEC_ADD(job, &finding->figures) = (Figure){"bytes", waste->bytes};
        *VEC_ADD(job, &finding->details) = (Detail){"pattern", patterns[waste->pattern].name};
        SourceLine earlier = stacks_describe(stacks, waste->earlier, NULL, (SourceLine){0}).source;
        if (earlier.file && earlier.line != finding->source.line)
            *VEC_ADD(job, &finding->related) =
                (Related){"earlier", patterns[waste->pattern].earlier, earlier};
    }
}
