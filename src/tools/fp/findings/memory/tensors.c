/* A census comes some time after a value was stored, and allocators reuse memory at once. So a
   tensor counts only if nothing has written to it in between, or if it is one that lasts. */
#include "tools/fp/findings/memory/tensors.h"

#include "report/collect/source/stack_entries.h"
#include "tools/fp/probes/scan.h"

enum {
    KEPT_CENSUSES = 4,
    MOST_CENSUSES = 1 << 7,
    MOST_TENSORS = 1 << 14
};

typedef struct {
    uint64_t launch; /* the last before it */
    const TensorRecord *tensors;
    size_t count;
    uint64_t tried; /* the id of the latest episode that was looked up in it */
} Census;

struct Tensors {
    const Reading *reading;
    Census censuses[KEPT_CENSUSES];
    unsigned count;
};

Tensors *tensors_open(const Reading *reading)
{
    Tensors *tensors = NEW(reading->scratch, Tensors, 1);
    tensors->reading = reading;
    return tensors;
}

void tensors_take(Tensors *tensors, const Note *note)
{
    size_t size;
    const CensusEntry *entry =
        log_entry(tensors->reading->log, (EntryId)note->source, ENTRY_CENSUS, sizeof *entry, &size);
    if (!entry || tensors->count == MOST_CENSUSES)
        return;
    uint64_t stated = entry->count;
    size_t count = MIN(stated, MIN((size - sizeof *entry) / sizeof(TensorRecord), MOST_TENSORS));
    tensors->censuses[tensors->count++ % KEPT_CENSUSES] = (Census){
        note->launch,
        job_copy(tensors->reading->scratch, entry->tensors, count * sizeof(TensorRecord)), count};
}

static size_t dimensions_of(const TensorRecord *tensor)
{
    return MIN(tensor->dimensions, MOST_DIMENSIONS);
}

static Span span_of(const TensorRecord *tensor)
{
    uint64_t elements = 1;
    for (size_t i = 0; i < dimensions_of(tensor); i++)
        elements += (tensor->sizes[i] - 1) * tensor->strides[i];
    return (Span){tensor->address, tensor->address + elements * tensor->element_size - 1};
}

/* False if the address lies between its elements. A dimension that repeats one gets the index 0. */
static bool index_of(const TensorRecord *tensor, uint64_t address, uint64_t index[MOST_DIMENSIONS])
{
    uint64_t rest = (address - tensor->address) / MAX(tensor->element_size, 1);
    memset(index, 0, MOST_DIMENSIONS * sizeof *index);
    for (unsigned left = (1U << dimensions_of(tensor)) - 1; left;) {
        size_t widest = (size_t)__builtin_ctz(left);
        for (size_t i = widest; i < dimensions_of(tensor); i++)
            widest = left >> i & 1 && tensor->strides[i] > tensor->strides[widest] ? i : widest;
        left &= ~(1U << widest);
        if (tensor->strides[widest])
            index[widest] = MIN(rest / tensor->strides[widest], tensor->sizes[widest] - 1);
        rest -= index[widest] * tensor->strides[widest];
    }
    return !rest;
}

static bool was_written(const Past *past, Span span, uint64_t since, uint64_t until,
                        const HostWrite *own)
{
    if (until - since > SEARCHED_LAUNCHES)
        return true;
    for (uint64_t number = since + 1; number <= until; number++) {
        const Launch *launch = past_launch(past, number);
        if (!launch || past_points_into(past, launch, launch->reach.writes, span))
            return true;
    }
    const HostWrite *latest = past_next_write(past, span, since, until + 1, &(uint64_t){0});
    return latest && !(own && latest->number == own->number);
}

/* Where the host's copy had its first Inf or NaN, if it is read as the tensor's type. */
static uint64_t copied_address(const Reading *reading, const Episode *episode,
                               const TensorRecord *tensor)
{
    static const char *const names[SCANNED_FORMATS] = {"float16", "bfloat16", "float32", "float64"};
    const HostWrite *write = &episode->trace.write;
    size_t size;
    const TextEntry *dtype =
        log_entry(reading->log, tensor->dtype, ENTRY_TEXT, sizeof *dtype, &size);
    for (unsigned i = 0; dtype && i < SCANNED_FORMATS; i++) {
        FirstFound first = {write->first[i]};
        if (!strncmp(dtype->text, names[i], size - sizeof *dtype) && first.exists &&
            first.is_nan == (episode->identity.kind == FP_BORN_NAN))
            return write->span.start + first.offset;
    }
    return 0;
}

/* One with a name comes first, then the whole before its parts, and a shape before a flat one. */
static bool is_better(const TensorRecord *tensor, const TensorRecord *known)
{
    if (!known || !tensor->name != !known->name)
        return !known || tensor->name;
    uint64_t size = span_of(tensor).last - tensor->address,
             other = span_of(known).last - known->address;
    return size != other ? size > other : tensor->dimensions > known->dimensions;
}

static void look_up(const History *history, const Census *census, Episode *episode)
{
    const HostWrite *copy = &episode->trace.write;
    if (copy->kind != NOTE_FROM_HOST || !episode->trace.write_holds_it)
        copy = NULL;
    Span own = {episode->address, episode->address};
    bool is_direct = copy && (!own.start || spans_overlap(copy->span, own));
    uint64_t since = is_direct ? copy->launch : episode->launch, index[MOST_DIMENSIONS];
    for (const TensorRecord *tensor = census->tensors;
         (own.start || copy) && tensor < census->tensors + census->count; tensor++) {
        Span span = span_of(tensor);
        if (!spans_overlap(span, own.start ? own : copy->span) ||
            !is_better(tensor, episode->tensor))
            continue;
        uint64_t address =
            own.start ? own.start : copied_address(history->reading, episode, tensor);
        if (!spans_overlap(span, (Span){address, address}) || !index_of(tensor, address, index))
            continue;
        bool is_sure = census->launch >= since &&
                       !was_written(history->past, span, since, census->launch, copy);
        if (!is_sure && !tensor->is_lasting)
            continue;
        episode->tensor = tensor;
        episode->element = address;
        episode->tensor_is_inferred = !is_sure || !own.start;
    }
}

void tensors_match(Tensors *tensors, const History *history, uint64_t end)
{
    const Episode *latest = episodes_recent(history->episodes, 0);
    for (unsigned age = MIN(tensors->count, KEPT_CENSUSES); latest && age; age--) {
        Census *census = &tensors->censuses[(tensors->count - age) % KEPT_CENSUSES];
        uint64_t tried = census->tried;
        census->tried = latest->id;
        Episode *episode;
        for (size_t i = 0; (episode = episodes_recent(history->episodes, i)) && episode->id > tried;
             i++) {
            if (episode->launch >= end) /* its store may be yet to come */
                census->tried = episode->id - 1;
            else if (episode->nature != NATURE_MASK)
                look_up(history, census, episode);
        }
    }
}

Element tensors_describe(const Reading *reading, const Episode *episode)
{
    const TensorRecord *tensor = episode->tensor;
    if (!tensor)
        return (Element){0};
    size_t dimensions = dimensions_of(tensor);
    uint64_t *index = NEW(reading->job, uint64_t, MOST_DIMENSIONS);
    index_of(tensor, episode->element, index);
    return (Element){read_text(reading->job, reading->log, tensor->name),
                     read_text(reading->job, reading->log, tensor->dtype),
                     dimensions,
                     job_copy(reading->job, tensor->sizes, sizeof tensor->sizes),
                     index,
                     episode->tensor_is_inferred};
}
