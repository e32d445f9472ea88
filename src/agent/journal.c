#include "agent/journal.h"

#include "agent/host/place.h"
#include "agent/ranges.h"
#include "agent/session.h"

#include <sched.h>
#include <unistd.h>

enum {
    EAGER_POLLS = 200,
    POLL_MICROSECONDS = 50,
    POLLS_PER_CHECK = 1000
};

bool journal_is_kept(void)
{
    return session_active() && session_settings()->reads_journal;
}

Note journal_note_here(void)
{
    return (Note){.launch = session_process()->launches, .place = place_here()};
}

bool journal_await(uint64_t sequence)
{
    static _Atomic bool is_abandoned;
    Journal *journal = &session_process()->journal;
    for (uint64_t polls = 1; journal->read < sequence; polls++) {
        if (polls % POLLS_PER_CHECK == 0 && !session_has_launcher())
            is_abandoned = true;
        if (is_abandoned)
            return false;
        if (polls < EAGER_POLLS)
            sched_yield();
        else
            usleep(POLL_MICROSECONDS);
    }
    return true;
}

static uint64_t claim(uint64_t count)
{
    return atomic_fetch_add(&session_process()->journal.claimed, count) + 1;
}

static void publish(uint64_t sequence, const Note *note)
{
    if (sequence > JOURNAL_CAPACITY && !journal_await(sequence - JOURNAL_CAPACITY))
        return;
    Note *slot = &session_process()->journal.notes[journal_slot(sequence)];
    size_t start = offsetof(Note, kind);
    memcpy((uint8_t *)slot + start, (const uint8_t *)note + start, sizeof *note - start);
    atomic_store_explicit(&slot->sequence, sequence, memory_order_release);
}

uint64_t journal_write(const Note *note)
{
    uint64_t sequence = claim(1);
    publish(sequence, note);
    return sequence;
}

void journal_write_launch(const Note *note, Bytes parameters)
{
    uint32_t offsets[parameters.size / sizeof(uint64_t) + 1];
    size_t count = ranges_find_addresses(parameters, offsets);
    size_t notes = MAX(align_up(count, NOTE_POINTERS) / NOTE_POINTERS, 1);
    uint64_t first = claim(notes);
    Note part = *note;
    for (size_t i = 0; i < notes; i++) {
        part.kind = i ? NOTE_MORE_POINTERS : NOTE_LAUNCH;
        part.pointer_count = (uint32_t)MIN(count - i * NOTE_POINTERS, NOTE_POINTERS);
        for (unsigned k = 0; k < part.pointer_count; k++) {
            uint32_t offset = offsets[i * NOTE_POINTERS + k];
            part.pointers[k] = load_le(parameters.data + offset, sizeof(uint64_t));
            part.bits[k] = (uint8_t)__builtin_ctzll(parameter_bit(offset));
        }
        publish(first + i, &part);
    }
}
