/* The launcher's reading of places, from logs made here. */
#include "report/collect/source/lines.h"
#include "report/collect/source/stacks.h"
#include "support.h"

#include <sys/mman.h>

#define TORCH "/venv/lib/python3.12/site-packages/torch/functional.py"
#define GENERATED "/cache/vr/cvrrosfyccpl45pom4iojjglv56aycqimlfi6x3usk5c3va4vwdm.py"

static LogHeader *shared;
static SourceMapsEntry *source_maps;

static void *append(size_t size, EntryKind kind)
{
    Entry *entry = log_append(shared, size);
    log_publish(entry, kind);
    return entry;
}

static void start(void)
{
    if (shared)
        munmap(shared, LOG_SIZE);
    shared = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    source_maps = append(sizeof *source_maps, ENTRY_SOURCE_MAPS);
}

static EntryId text(const char *words)
{
    TextEntry *entry = append(sizeof *entry + strlen(words) + 1, ENTRY_TEXT);
    memcpy(entry->text, words, strlen(words));
    return log_id(shared, entry);
}

/* A call from app.py's line `line` into the line 70 of `inner`. */
static EntryId python(const char *inner, uint32_t line)
{
    PythonFramesEntry *entry = append(sizeof *entry + 2 * sizeof(PythonFrame), ENTRY_PYTHON_FRAMES);
    entry->count = 2;
    entry->frames[0] = (PythonFrame){text(inner), text("call"), 70};
    entry->frames[1] = (PythonFrame){text("/app.py"), text("main"), line};
    return log_id(shared, entry);
}

/* Its operations are an add, a logarithm, a division and a maximum, from `line` on. */
static SourceMapEntry *source_map(const char *name, uint32_t compiled_at, uint32_t line)
{
    static const char *const names[] = {"add", "log", "divide", "maximum"};
    SourceMapEntry *entry =
        append(sizeof *entry + COUNT(names) * sizeof(MappedOperation), ENTRY_SOURCE_MAP);
    entry->previous = source_maps->latest;
    entry->name = text(name);
    entry->compiled_at = python(TORCH, compiled_at);
    for (uint32_t i = 0; i < COUNT(names); i++)
        entry->operations[entry->count++] =
            (MappedOperation){text(names[i]), text("/app.py"), text("linear"), line + i, 0};
    source_maps->latest = log_id(shared, entry);
    return entry;
}

static HostPlace place(StackParts parts)
{
    StackEntry *entry = append(sizeof *entry, ENTRY_STACK);
    entry->parts = parts;
    entry->parts.source_maps = log_id(shared, source_maps);
    return (HostPlace){log_id(shared, entry), .step = 7};
}

static HostCall describe(HostPlace at, const char *kernel, SourceLine in_kernel, Does does)
{
    job_release(&test_job);
    Stacks *stacks = stacks_open(&test_job, shared);
    HostCall call = stacks_describe_doing(stacks, at, kernel, in_kernel, does);
    stacks_close(stacks);
    return call;
}

static unsigned line_of(const char *kernel, uint32_t called_at, Does does)
{
    HostPlace at = place((StackParts){.python = python(TORCH, called_at)});
    return describe(at, kernel, (SourceLine){0}, does).source.line;
}

TEST(the_kernels_own_line_wins_only_if_it_is_the_users)
{
    start();
    HostPlace at = place((StackParts){.python = python(TORCH, 5)});
    assert_int_equal(describe(at, "k", (SourceLine){"/kernel.cu", 9}, 0).source.line, 9);
    assert_int_equal(describe(at, "k", (SourceLine){GENERATED, 9}, 0).source.line, 5);
    assert_int_equal(describe(at, "k", (SourceLine){TORCH, 9}, 0).source.line, 5);
    assert_int_equal(describe((HostPlace){0}, "k", (SourceLine){TORCH, 9}, 0).source.line, 9);
    assert_false(source_is_users((SourceLine){"/venv/bin/serve", 8}));
    assert_true(source_is_users((SourceLine){"/home/bin/train.py", 8}));
}

TEST(an_instruction_picks_its_operation_in_a_fused_kernel)
{
    start();
    source_map("fusion", 5, 10);
    assert_int_equal(line_of("fusion", 5, DOES_ADD), 10);
    assert_int_equal(line_of("fusion", 5, DOES_UNKNOWN), 11);
    assert_int_equal(line_of("fusion", 5, DOES_EXP), 11);
    assert_int_equal(line_of("fusion", 5, DOES_DIVIDE), 12);
    assert_int_equal(line_of("fusion", 5, DOES_SELECT), 13);
    assert_int_equal(line_of("fusion", 5, DOES_STORE), 13);
    assert_int_equal(line_of("other", 5, DOES_ADD), 5);
}

static bool is_guessed(Does does)
{
    HostPlace at = place((StackParts){.python = python(TORCH, 5)});
    return describe(at, "fusion", (SourceLine){0}, does).is_guessed;
}

TEST(a_line_is_a_guess_while_another_is_possible)
{
    start();
    MappedOperation *operations = source_map("fusion", 5, 10)->operations;
    assert_false(is_guessed(DOES_LOG));
    assert_true(is_guessed(DOES_ADD)); /* a logarithm adds too */
    assert_true(is_guessed(DOES_UNKNOWN));
    operations[2].name = text("log");
    assert_true(is_guessed(DOES_LOG));
    for (int i = 0; i < 4; i++)
        operations[i].line = 10;
    assert_false(is_guessed(DOES_UNKNOWN));
}

TEST(a_generated_line_tells_two_logarithms_apart)
{
    start();
    MappedOperation *operations = source_map("fused", 5, 10)->operations;
    operations[0].name = operations[1].name;
    operations[2] = operations[0];
    operations[3] = operations[1];
    operations[2].kernel_line = 41;
    operations[3].kernel_line = 40;
    const struct {
        SourceLine in_kernel;
        unsigned line;
        bool is_guessed;
    } cases[] = {
        {{GENERATED, 40}, 11, false}, {{GENERATED, 41}, 10, false}, {{GENERATED, 42}, 10, true},
        {{TORCH, 40}, 10, true},      {{"/app.py", 40}, 40, false},
    };
    HostPlace at = place((StackParts){.python = python(TORCH, 5)});
    Stacks *stacks = stacks_open(&test_job, shared);
    for (size_t i = 0; i < COUNT(cases); i++) {
        HostCall call = stacks_describe_doing(stacks, at, "fused", cases[i].in_kernel, DOES_LOG);
        assert_int_equal(call.source.line, cases[i].line);
        assert_int_equal(call.is_guessed, cases[i].is_guessed);
    }
    stacks_close(stacks);
}

TEST(kernels_of_one_name_go_by_their_caller)
{
    start();
    source_map("fusion", 5, 10);
    assert_int_equal(line_of("fusion", 7, DOES_ADD), 10);
    source_map("fusion", 6, 20);
    assert_int_equal(line_of("fusion", 5, DOES_ADD), 10);
    assert_int_equal(line_of("fusion", 6, DOES_ADD), 20);
    assert_int_equal(line_of("fusion", 7, DOES_ADD), 7);
}

static HostPlace compiled_backward(void)
{
    start();
    for (uint32_t i = 0; i < 3; i++) {
        SourceMapEntry *entry = source_map(GENERATED, 5, 10 * (i + 1));
        entry->first_line = 55 + 10 * i;
        entry->last_line = entry->first_line + 9;
    }
    NativeFramesEntry *native = append(sizeof *native + sizeof(NativeFrame), ENTRY_NATIVE_FRAMES);
    native->frames[native->count++] = (NativeFrame){text("/no/such/library.so"), 1, 0x1000};
    HostPlace forward = place((StackParts){.python = python(TORCH, 5), .module = text("encoder")});
    return place((StackParts){log_id(shared, native), python(GENERATED, 6), python(TORCH, 8),
                              forward.stack});
}

TEST(generated_code_has_its_line_and_module)
{
    HostCall call = describe(compiled_backward(), "k", (SourceLine){GENERATED, 3}, DOES_UNKNOWN);
    assert_int_equal(call.source.line, 21);
    assert_int_equal(call.forward.line, 21);
    assert_string_equal(call.module, "encoder.linear");
    assert_int_equal(call.step, 7);
    assert_int_equal(call.stack.count, 3);
}

TEST(the_innermost_generated_frame_decides)
{
    HostPlace at = compiled_backward();
    StackEntry *stack = (StackEntry *)((uint8_t *)shared + (size_t)at.stack * LOG_UNIT);
    stack->parts.backward_call = python(GENERATED, 8);
    ((PythonFramesEntry *)((uint8_t *)shared + (size_t)stack->parts.backward_call * LOG_UNIT))
        ->frames[0]
        .line = 80;
    assert_int_equal(describe(at, "k", (SourceLine){0}, DOES_ADD).source.line, 20);
}

TEST(a_log_that_the_program_overwrote_still_gives_a_place)
{
    for (int round = 0; round < 3000; round++) {
        HostPlace at = compiled_backward();
        size_t start = (size_t)FIRST_SLAB * SLAB_SIZE,
               used = (size_t)shared->view.next * LOG_UNIT - start;
        for (uint32_t count = 1 + random_below(24); count; count--)
            ((uint8_t *)shared)[start + random_below(used)] =
                (uint8_t)(random_below(2) ? random_below(256) : 0xff);
        assert_in_range(describe(at, "k", (SourceLine){0}, DOES_ADD).stack.count, 0, 513);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_own_line_wins_only_if_it_is_the_users),
        cmocka_unit_test(an_instruction_picks_its_operation_in_a_fused_kernel),
        cmocka_unit_test(a_line_is_a_guess_while_another_is_possible),
        cmocka_unit_test(a_generated_line_tells_two_logarithms_apart),
        cmocka_unit_test(kernels_of_one_name_go_by_their_caller),
        cmocka_unit_test(generated_code_has_its_line_and_module),
        cmocka_unit_test(the_innermost_generated_frame_decides),
        cmocka_unit_test(a_log_that_the_program_overwrote_still_gives_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
