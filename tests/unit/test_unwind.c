/* A stack that is recognised must be the one that unwinding would find. */
#include "agent/host/unwind.h"
#include "support.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>

enum {
    DEPTH = 3,
    FRAMES = 24,
    ROUNDS = 20000,
    THREADS = 4
};

typedef struct Call {
    EntryId (*function)(const struct Call *call);
    size_t room;
} Call;

static _Thread_local void *ways_back[DEPTH];
static _Thread_local unsigned depth, unwindings;

static EntryId digest(void *const *returns)
{
    uint64_t sum = 0;
    for (int i = 0; i < DEPTH; i++)
        sum = sum * 1000003 + (uintptr_t)returns[i];
    return (EntryId)sum | 1;
}

/* The first two are within unwind_here and `innermost`. */
static EntryId name(void *const *returns, int count)
{
    unwindings++;
    return count >= 2 + DEPTH ? digest(returns + 2) : 0;
}

static EntryId innermost(const Call *call)
{
    (void)call;
    ways_back[0] = __builtin_return_address(0);
    EntryId found = unwind_here(FRAMES, name);
    return found == digest(ways_back);
}

/* Its room is left as it is, with the return addresses of earlier calls in it. */
#define LINK(function_name, mark)                                                                  \
    __attribute__((no_sanitize("address"))) static EntryId function_name(const Call *call)         \
    {                                                                                              \
        void *volatile room = alloca(call->room);                                                  \
        if (--depth < DEPTH)                                                                       \
            ways_back[depth] = __builtin_return_address(0);                                        \
        volatile EntryId is_right = call[1].function(call + 1) + (mark);                           \
        return room ? is_right - (mark) : 0;                                                       \
    }
LINK(left, 1)
LINK(right, 2)

static bool is_named_rightly(const Call calls[DEPTH + 1])
{
    depth = DEPTH + 1;
    return calls->function(calls);
}

/* The rooms add up to the same, so that different stacks are equally deep. */
static void draw(Call calls[DEPTH + 1])
{
    size_t roomy = random_below(DEPTH);
    for (size_t i = 0; i < DEPTH; i++)
        calls[i] = (Call){random_below(2) ? left : right, i == roomy ? 1024 : 16};
    calls[DEPTH] = (Call){innermost};
}

static Call drawn[ROUNDS][DEPTH + 1];

static void *count_wrong(void *wrong)
{
    for (size_t i = 0; i < ROUNDS; i++)
        *(size_t *)wrong += !is_named_rightly(drawn[i]);
    return NULL;
}

TEST(stacks_of_equal_depth_are_told_apart)
{
    pthread_t threads[THREADS];
    size_t wrong[THREADS] = {0};
    for (size_t i = 0; i < ROUNDS; i++)
        draw(drawn[i]);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_wrong, &wrong[i]), 0);
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(wrong[i], 0);
    }
}

static const Call known[][DEPTH + 1] = {
    {{left, 16}, {left, 64}, {right, 16}, {innermost}},
    {{right, 16}, {left, 16}, {left, 64}, {innermost}},
};

TEST(a_stack_is_unwound_once)
{
    unwindings = 0;
    for (size_t i = 0; i < ROUNDS; i++)
        assert_true(is_named_rightly(known[i % COUNT(known)]));
    assert_int_equal(unwindings, COUNT(known));
}

static volatile sig_atomic_t right_in_handler;

static void handle(int number)
{
    (void)number;
    right_in_handler += is_named_rightly(known[0]); /* NOLINT(bugprone-signal-handler) */
}

/* Where a signal interrupted is in no return address. */
TEST(a_stack_through_a_signal_is_unwound_each_time)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    unwindings = 0;
    for (int i = 0; i < 10; i++)
        raise(SIGUSR1);
    assert_int_equal(right_in_handler, 10);
    assert_int_equal(unwindings, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_unwound_once),
        cmocka_unit_test(a_stack_through_a_signal_is_unwound_each_time),
        cmocka_unit_test(stacks_of_equal_depth_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
