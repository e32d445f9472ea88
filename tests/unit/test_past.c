/* The searches of a process's past, against ones that look at every launch and write. */
#include "support.h"
#include "tools/fp/findings/memory/past.h"

enum {
    ROUNDS = 40000, /* more than are kept of either */
    KEPT_WRITES = 1 << 13,
    PLACES = 300
};

static uint64_t places[PLACES], launches;
static Note writes[ROUNDS];
static size_t write_count;

static Span random_span(void)
{
    uint64_t start = places[random_below(PLACES)];
    return (Span){start, start + (random_below(4) ? 0 : (1ULL << random_below(33)) - 1)};
}

static void note_launch(Past *past, uint64_t number)
{
    Note note = {.kind = NOTE_LAUNCH, .pointer_count = random_below(4), .launch = number};
    for (unsigned i = 0; i < note.pointer_count; i++)
        note.pointers[i] = places[random_below(PLACES)];
    past_take_note(past, &note);
}

static void note_write(Past *past)
{
    Span span = random_span();
    Note *note = &writes[write_count++];
    note->kind = NOTE_FILL;
    note->launch = launches;
    note->address = span.start;
    note->size = span.last - span.start + 1;
    past_take_note(past, note);
}

static void check_writer(const Past *past, Span span, uint64_t since, uint64_t before)
{
    const Launch *expected = NULL;
    for (uint64_t number = since + 1; number < before; number++) {
        const Launch *launch = past_launch(past, number);
        if (launch && past_points_into(past, launch, launch->reach.writes, span))
            expected = launch;
    }
    assert_ptr_equal(past_last_writer(past, span, since, before), expected);
}

static void check_writes(const Past *past, Span span, uint64_t since, uint64_t before)
{
    uint64_t cursor = 0;
    for (size_t i = write_count; i-- > write_count - MIN(write_count, KEPT_WRITES);) {
        const Note *note = &writes[i];
        if (note->launch < since || note->launch >= before ||
            !spans_overlap(span, (Span){note->address, note->address + note->size - 1}))
            continue;
        const HostWrite *found = past_next_write(past, span, since, before, &cursor);
        assert_int_equal(found ? found->number : 0, i + 1);
    }
    assert_null(past_next_write(past, span, since, before, &cursor));
}

/* Each question is asked again after more notes, one of which another thread has written late. */
static void searches_miss_nothing(void **state)
{
    (void)state;
    for (size_t i = 0; i < PLACES; i++)
        places[i] = 0x7f0000000000 + ((uint64_t)random_below(1 << 12) << random_below(24));
    Past *past = past_open(&test_job, NULL);
    for (unsigned round = 0; round < ROUNDS / 20; round++) {
        Span span = random_span();
        uint64_t late = ++launches;
        note_launch(past, ++launches);
        uint64_t before = launches + 1 - random_below(random_below(2) ? 3 : launches);
        uint64_t since = before - MIN(before, random_below(round % 16 ? 3000 : ROUNDS));
        for (unsigned i = 0; i < 18; i++) {
            if (i % 6 == 0) {
                check_writer(past, span, since, before);
                check_writes(past, span, since, before);
            }
            note_write(past);
            note_launch(past, i == 8 ? late : ++launches);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(searches_miss_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
