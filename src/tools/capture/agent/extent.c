#include "tools/capture/agent/extent.h"

#include "agent/ranges.h"
#include "record/saved_launch.h"

#include <stdlib.h>

/* Of the memory that a launch may have touched unseen: behind its pointers, or in its tensors. */
#define UNSEEN_LIMIT (4ULL << 30)
#define BANK_BYTES (1U << 16)

static int by_start(const void *left, const void *right)
{
    uint64_t a = ((const Piece *)left)->start, b = ((const Piece *)right)->start;
    return (a > b) - (a < b);
}

/* Sorts them, and joins those that overlap. Two in one allocation are joined across `gap` too. */
static void join(Pieces *pieces, uint64_t gap)
{
    if (!pieces->count)
        return;
    qsort(pieces->items, pieces->count, sizeof(Piece), by_start);
    Piece *last = pieces->items;
    VEC_EACH (piece, pieces) {
        uint64_t end = last->start + last->size;
        Range around = piece->start >= end && piece->start - end <= gap
                           ? ranges_find_buffer(last->start)
                           : (Range){0};
        if (piece->start >= end && piece->start - around.start >= around.size) {
            *++last = *piece;
            continue;
        }
        last->size = MAX(end, piece->start + piece->size) - last->start;
        last->is_cut |= piece->is_cut;
    }
    pieces->count = (size_t)(last + 1 - pieces->items);
}

static bool is_variable(const Variables *variables, uint64_t address)
{
    VEC_EACH (variable, variables) {
        if (address - variable->start < variable->size)
            return true;
    }
    return false;
}

/* Pinned memory has no range, so the driver is asked about each word of the parameters. */
static void add_pinned(Job *job, Pieces *pieces, Bytes parameters)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    for (size_t at = 0; at + sizeof(uint64_t) <= parameters.size; at += sizeof(uint64_t)) {
        uint64_t word = load_le(parameters.data + at, sizeof word);
        unsigned type = 0;
        Piece found = {0};
        void *answers[] = {&type, &found.start, &found.size};
        if (word && !ranges_find(word).size &&
            !driver.cuPointerGetAttributes(COUNT(asked), asked, answers, word) &&
            type == CU_MEMORYTYPE_HOST && word - found.start < found.size)
            *VEC_ADD(job, pieces) = found;
    }
}

static Pieces known_memory(Job *job, const LaunchRecord *launch, const Variables *variables)
{
    size_t room = ranges_list(NULL, 0);
    Range *ranges = NEW(job, Range, room);
    size_t count = ranges_list(ranges, room);
    Pieces known = {0};
    for (size_t i = 0; i < MIN(count, room); i++)
        if (!is_variable(variables, ranges[i].start))
            *VEC_ADD(job, &known) = (Piece){ranges[i].start, ranges[i].size};
    add_pinned(job, &known, launch->parameters);
    join(&known, 0);
    return known;
}

static Pieces pointed_to(Job *job, const LaunchRecord *launch, const Variables *variables,
                         uint64_t limit)
{
    LaunchRecord checked = *launch; /* pieces_of() leaves out the others */
    checked.state = LAUNCH_CHECKED;
    Pieces all = pieces_of(job, &checked, 1, limit), pieces = {0};
    VEC_EACH (piece, &all) {
        if (piece->size && !is_variable(variables, piece->start))
            *VEC_ADD(job, &pieces) = *piece;
    }
    add_pinned(job, &pieces, launch->parameters);
    return pieces;
}

Pieces extent_before(Job *job, const LaunchRecord *launch, const Variables *variables,
                     uint64_t room)
{
    Pieces pieces = known_memory(job, launch, variables);
    if (pieces_size(&pieces) > room)
        pieces = pointed_to(job, launch, variables, room);
    VEC_EACH (variable, variables)
        *VEC_ADD(job, &pieces) = (Piece){variable->start, variable->size};
    if (pieces.count)
        qsort(pieces.items, pieces.count, sizeof(Piece), by_start);
    return pieces;
}

static PageMarks *marks_at(Marks *marks, uint64_t address)
{
    return &marks->pages[(address >> PAGE_SHIFT) % MARKED_PAGES];
}

/* Marks the pages within the reach of others. False if there are too many. */
static bool spread_marks(Marks *marks, const Pieces *known)
{
    uint64_t read_until = 0, written_until = 0, added = 0;
    VEC_EACH (piece, known) {
        for (uint64_t at = piece->start, next; at < piece->start + piece->size; at = next) {
            next = align_up(at + 1, PAGE_BYTES);
            PageMarks *page = marks_at(marks, at);
            uint64_t end = next + ((uint64_t)page->reach << PAGE_SHIFT);
            read_until = MAX(read_until, page->is_read ? end : 0);
            written_until = MAX(written_until, page->is_written ? end : 0);
            if (!page->is_read && !page->is_written && at < MAX(read_until, written_until))
                added += PAGE_BYTES;
            if (added > UNSEEN_LIMIT)
                return false;
            page->is_read |= at < read_until;
            page->is_written |= at < written_until;
        }
    }
    return true;
}

static bool was_copied(const Snapshot *before, Piece part)
{
    VEC_EACH (piece, &before->pieces) {
        if (piece->size && piece->start < part.start + part.size &&
            part.start < piece->start + piece->size)
            return true;
    }
    return false;
}

static void add_marked(Job *job, Extent *extent, Piece whole, const Snapshot *before, Marks *marks)
{
    Piece *run = NULL;
    for (uint64_t at = whole.start, end = at + whole.size, next; at < end; at = next) {
        next = MIN(align_up(at + 1, PAGE_BYTES), end);
        PageMarks page = *marks_at(marks, at);
        if (!page.is_read && !page.is_written) {
            run = NULL;
            continue;
        }
        extent->lacks_memory |= page.is_written && !was_copied(before, (Piece){at, next - at});
        if (!run)
            *(run = VEC_ADD(job, &extent->buffers)) = (Piece){at};
        run->size = next - run->start;
    }
}

static void clear_marks(Marks *marks, uint64_t start, uint64_t size)
{
    for (uint64_t at = start; at < start + size; at = align_up(at + 1, PAGE_BYTES))
        *marks_at(marks, at) = (PageMarks){0};
}

static size_t count_unknown_pages(Marks *marks, const Pieces *known, const Variables *variables)
{
    VEC_EACH (piece, known)
        clear_marks(marks, piece->start, piece->size);
    VEC_EACH (variable, variables)
        clear_marks(marks, variable->start, variable->size);
    for (size_t i = 0; i < COUNT(marks->banks); i++)
        clear_marks(marks, marks->banks[i], marks->banks[i] ? BANK_BYTES : 0);
    size_t count = 0;
    for (size_t page = 0; page < MARKED_PAGES; page++)
        count += marks->pages[page].is_read || marks->pages[page].is_written;
    return count;
}

/* So that each pointer leads into a buffer, even if the launch has not followed it. */
static void mark_pointers(Marks *marks, Bytes parameters)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= parameters.size; at += sizeof(uint64_t)) {
        uint64_t word = load_le(parameters.data + at, sizeof word);
        if (ranges_find(word).size)
            marks_at(marks, word)->is_read = true;
    }
}

Extent extent_after(Job *job, const LaunchRecord *launch, const Variables *variables,
                    const Snapshot *before, Marks *marks, bool sees_all)
{
    Extent extent = {sees_all ? (Pieces){0} : pointed_to(job, launch, variables, UNSEEN_LIMIT)};
    VEC_EACH (piece, &extent.buffers) {
        uint64_t copied = piece->size;
        snapshot_find(before, piece->start, &copied);
        extent.lacks_memory |= piece->is_cut || copied < piece->size;
    }
    Pieces known = known_memory(job, launch, variables);
    extent.lacks_memory |= !spread_marks(marks, &known);
    mark_pointers(marks, launch->parameters);
    VEC_EACH (piece, &known)
        add_marked(job, &extent, *piece, before, marks);
    /* The driver gives each cooperative launch a page for its barrier. */
    extent.lacks_memory |=
        count_unknown_pages(marks, &known, variables) > (launch_is_cooperative(launch) ? 1U : 0);
    /* Few files are worth some more bytes. */
    enum {
        FEW_BUFFERS = 256
    };
    join(&extent.buffers, 0);
    for (uint64_t gap = PAGE_BYTES; extent.buffers.count > FEW_BUFFERS && gap <= UINT32_MAX;
         gap *= 2)
        join(&extent.buffers, gap);
    extent.lacks_memory |= extent.buffers.count > MOST_SAVED_BUFFERS;
    extent.buffers.count = MIN(extent.buffers.count, MOST_SAVED_BUFFERS);
    return extent;
}
