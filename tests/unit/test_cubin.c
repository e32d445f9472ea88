#include "support.h"

#include "cubin/fatbin.h"
#include "cubin/line_image.h"
#include "report/collect/source/lines.h"
#include "rewrite/linkage.h"
#include "rewrite/rewrite.h"
#include "tools/fp/probes/probes.h"

TEST(every_storage_gives_the_same_code)
{
    const struct {
        const char *name;
        Storage storage;
    } files[] = {
        {"none.fatbin", STORED_PLAIN}, {"speed.fatbin", STORED_LZ4}, {"size.fatbin", STORED_ZSTD}};
    Bytes expected = sample_kernel("crowded")->parts.items[0].listing.text;
    for (size_t i = 0; i < COUNT(files); i++) {
        Bytes file = fixture(files[i].name);
        const struct {
            uint32_t magic, version;
            const void *fatbin;
        } wrapper = {0x466243B1, 1, file.data};
        CodeEntries entries = code_in_image(&test_job, &wrapper);
        assert_int_equal(entries.count, 2);
        assert_int_equal(code_in_file(&test_job, file).count, 2);
        VEC_EACH (entry, &entries) {
            Bytes code = code_unpack(&test_job, entry);
            assert_int_equal(entry->sm, 90);
            assert_int_equal(entry->storage, files[i].storage);
            if (entry->kind == CODE_PTX) {
                assert_non_null(memmem(code.data, code.size, ".entry crowded", 14));
                continue;
            }
            Bytes text =
                open_kernel(cubin_read(&test_job, code), "crowded")->parts.items[0].listing.text;
            assert_int_equal(text.size, expected.size);
            assert_memory_equal(text.data, expected.data, text.size);
        }
    }
}

TEST(a_bare_cubin_knows_its_size)
{
    Bytes file = fixture("samples.cubin");
    assert_int_equal(code_in_image(&test_job, file.data).items[0].stored.size, file.size);
}

static uint64_t locate_by_size(Job *job, const Symbol *variable, void *context)
{
    (void)job;
    (void)context;
    return 0x7f0000000000 + variable->header.st_size;
}

static const Kernel *extracted(const Kernel *kernel, Rewritten *rewritten)
{
    *rewritten = rewrite_kernel(&test_job, kernel, &(RewriteOptions){&fp_probe, false});
    rewritten->changes.locate = locate_by_size;
    const Cubin *cubin =
        cubin_read(&test_job, kernel_extract(&test_job, kernel, &rewritten->changes));
    assert_int_equal(cubin->kernels.count, 1);
    return open_kernel(cubin, kernel->cubin->symbols.items[kernel->symbol].name);
}

TEST(an_extracted_kernel_gains_one_parameter_and_its_registers)
{
    const char *const names[] = {"first", "variables"};
    for (size_t i = 0; i < COUNT(names); i++) {
        Rewritten rewritten;
        const Kernel *before = sample_kernel(names[i]), *after = extracted(before, &rewritten);
        assert_int_equal(after->registers, rewritten.changes.registers);
        assert_int_equal(after->parameters.count, before->parameters.count + 1);
        Parameter added = after->parameters.items[before->parameters.count];
        assert_int_equal(added.offset, align_up(before->parameter_size, 8));
        bool reads_constants = i;
        assert_int_equal(added.size, fp_probe.parameter_size + reads_constants * sizeof(Linkage));
        assert_int_equal(after->parameter_size, added.offset + added.size);
    }
}

TEST(an_extracted_kernel_keeps_only_its_own_symbols)
{
    Rewritten rewritten;
    const Kernel *before = sample_kernel("variables"), *after = extracted(before, &rewritten);
    const Cubin *cubin = after->cubin;
    assert_true(cubin->symbols.count < before->cubin->symbols.count / 3);
    assert_int_equal(cubin->sections.items[after->parts.items[0].section].header.sh_info & 0xffffff,
                     after->symbol);
    const Section *bank = &cubin->sections.items[cubin_find_section(cubin, ".nv.constant4")];
    assert_string_equal(cubin->symbols.items[bank->relocations.items->symbol].name, "vprintf");
}

static Op op_at(const Kernel *kernel, uint32_t offset)
{
    Insn insn;
    assert_true(insn_decode(kernel->arch, kernel->parts.items[0].listing.text.data + offset, offset,
                            &insn));
    return insn.op;
}

TEST(listed_offsets_follow_their_instructions)
{
    Rewritten rewritten;
    const Kernel *jumps = extracted(sample_kernel("switched"), &rewritten);
    assert_true(jumps->parts.items[0].listing.jump_tables.count);
    VEC_EACH (table, &jumps->parts.items[0].listing.jump_tables) {
        assert_int_equal(op_at(jumps, table->branch), OP_BRX);
        assert_int_equal(op_at(jumps, table->targets.items[0]), OP_BRA);
    }
    const Kernel *prints = extracted(sample_kernel("variables"), &rewritten);
    assert_int_equal(prints->parts.items[0].system_calls.count, 1);
    assert_int_equal(op_at(prints, prints->parts.items[0].system_calls.items[0]), OP_CALL);
}

TEST(variables_are_bound_to_the_programs_own)
{
    Rewritten rewritten;
    const Cubin *cubin = extracted(sample_kernel("variables"), &rewritten)->cubin;
    const Section *bank = &cubin->sections.items[cubin_find_section(cubin, ".nv.constant4")];
    const uint64_t bias = 0x7f0000000000 + sizeof(float);
    assert_non_null(memmem(bank->data.data, bank->data.size, &bias, sizeof bias));
    assert_int_equal(cubin_find_section(cubin, ".nv.global"), 0);
    assert_int_equal(bank->relocations.count, 1);
    assert_string_equal(cubin->symbols.items[bank->relocations.items[0].symbol].name, "vprintf");
}

TEST(separately_compiled_callees_come_along_with_their_relocations)
{
    const Kernel *before = open_kernel(cubin_read(&test_job, fixture("debug.cubin")), "root32");
    Rewritten rewritten;
    const Kernel *after = extracted(before, &rewritten);
    assert_true(before->parts.count > 1);
    assert_int_equal(after->parts.count, before->parts.count);
    assert_int_equal(op_at(after, after->parts.items[0].listing.far_calls.items[0].offset),
                     OP_CALL);
}

static unsigned marked_line(const char *mark)
{
    Bytes source = fixture("samples.cu");
    const uint8_t *at = memmem(source.data, source.size, mark, strlen(mark));
    unsigned line = 1;
    assert_non_null(at);
    while (at-- > source.data)
        line += *at == '\n';
    return line;
}

static unsigned line_of_first(const char *name, Op op)
{
    const Kernel *kernel = sample_kernel(name);
    uint32_t offset = 0;
    while (op_at(kernel, offset) != op)
        offset += INSN_SIZE;
    LineTable *table = line_table_open(&test_job, kernel_line_image(&test_job, kernel));
    SourceLine source = line_table_find(&test_job, table, kernel->parts.items[0].section, offset);
    line_table_close(table);
    assert_non_null(source.file);
    assert_contains(source.file, "fixtures/samples.cu");
    return source.line;
}

TEST(a_line_image_may_have_its_section_table_anywhere)
{
    const Kernel *kernel = sample_kernel("first");
    Bytes image = kernel_line_image(&test_job, kernel);
    Buffer moved = {0};
    size_t field = offsetof(Elf64_Ehdr, e_shoff), start = load_le(image.data + field, 8);
    buffer_append(&test_job, &moved, image.data, image.size);
    buffer_append(&test_job, &moved, NULL, 1 + image.size % 2);
    size_t odd = buffer_append(&test_job, &moved, image.data + start, image.size - start);
    store_le(moved.items + field, 8, odd);
    LineTable *table = line_table_open(&test_job, buffer_bytes(&moved));
    assert_non_null(
        line_table_sass(&test_job, table, kernel->arch, kernel->parts.items[0].section, 0));
    line_table_close(table);
}

TEST(lines_are_the_users_own_through_inlining)
{
    assert_int_equal(line_of_first("first", OP_FMUL), marked_line("// line first"));
    assert_int_equal(line_of_first("inlined", OP_FMUL), marked_line("// line cube"));
    assert_int_equal(line_of_first("inlined", OP_MUFU), marked_line("// line intrinsic"));
    assert_int_equal(line_of_first("switched", OP_SHFL), marked_line("case 3:"));
}

static void process_file(Job *job, void *argument)
{
    CodeEntries entries = code_in_file(job, *(const Bytes *)argument);
    VEC_EACH (entry, &entries) {
        Bytes code = code_unpack(job, entry);
        if (entry->kind != CODE_CUBIN)
            continue;
        const Cubin *cubin = cubin_read(job, code);
        if (!cubin->kernels.count)
            continue;
        const Kernel *kernel =
            kernel_open(job, cubin, cubin->kernels.items[random_below(cubin->kernels.count)]);
        LineTable *lines = line_table_open(job, kernel_line_image(job, kernel));
        for (uint32_t i = 0; i < 16; i++)
            line_table_add_frames(job, lines, kernel->parts.items[0].section, i * INSN_SIZE,
                                  &(DeviceStack){0});
        line_table_close(lines);
        Rewritten rewritten = rewrite_kernel(job, kernel, &(RewriteOptions){&fp_probe, false});
        rewritten.changes.locate = random_below(2) ? locate_by_size : NULL;
        kernel_extract(job, kernel, &rewritten.changes);
    }
}

/* In memory of its own, so that ASan sees any read past the end. */
static Failure process_copy(Bytes file, unsigned damaged_bytes)
{
    uint8_t *copy = malloc(MAX(file.size, 1));
    assert_non_null(copy);
    for (size_t i = 0; i < file.size; i++)
        copy[i] = file.data[i];
    for (; damaged_bytes; damaged_bytes--)
        copy[random_below(file.size)] = (uint8_t)(random_below(2) ? random_below(256) : 0xff);
    Job job = {0};
    job_try(&job, process_file, &(Bytes){copy, file.size});
    job_release(&job);
    free(copy);
    return job.failure;
}

TEST(a_truncated_file_is_named_as_such)
{
    const char *const names[] = {"samples.cubin", "size.fatbin"};
    for (size_t i = 0; i < COUNT(names); i++) {
        Bytes file = fixture(names[i]);
        for (size_t size = 8; size < file.size; size += 1 + size / 16) {
            Failure failure = process_copy((Bytes){file.data, size}, 0);
            assert_int_equal(failure.reason, REASON_DAMAGED_IMAGE);
            assert_contains(failure.message, "cut off");
        }
    }
}

TEST(a_damaged_file_fails_with_a_message_or_not_at_all)
{
    const char *const names[] = {"samples.cubin", "debug.cubin", "speed.fatbin", "size.fatbin"};
    const char *rounds = getenv("WARPSAN_FUZZ_ROUNDS");
    unsigned refused = 0;
    for (size_t i = 0; i < COUNT(names); i++) {
        Bytes file = fixture(names[i]);
        for (long round = rounds ? strtol(rounds, NULL, 10) : 500; round > 0; round--) {
            Failure failure = process_copy(file, 1 + random_below(24));
            refused += failure.reason != REASON_NONE;
            assert_true(!failure.reason || *failure.message);
        }
    }
    assert_true(refused > 100);
}

static void extract_first(Job *job, void *image)
{
    const Cubin *cubin = cubin_read(job, *(const Bytes *)image);
    const Kernel *kernel = kernel_open(job, cubin, cubin_find_kernel(cubin, "first"));
    Rewritten rewritten = rewrite_kernel(job, kernel, &(RewriteOptions){&(const Probe){0}, false});
    kernel_extract(job, kernel, &rewritten.changes);
}

TEST(no_section_is_both_code_and_a_table)
{
    Bytes file = fixture("samples.cubin");
    const Cubin *cubin = cubin_read(&test_job, file);
    for (size_t i = 0; i < cubin->sections.count; i++) {
        Elf64_Shdr header = cubin->sections.items[i].header;
        if (header.sh_type == SHT_PROGBITS)
            continue;
        Job job = {0};
        uint8_t *copy = job_copy(&job, file.data, file.size);
        header.sh_flags |= SHF_EXECINSTR;
        memcpy(copy + cubin->header.e_shoff + i * sizeof header, &header, sizeof header);
        assert_true(job_try(&job, extract_first, &(Bytes){copy, file.size}));
        job_release(&job);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_storage_gives_the_same_code),
        cmocka_unit_test(a_bare_cubin_knows_its_size),
        cmocka_unit_test(an_extracted_kernel_gains_one_parameter_and_its_registers),
        cmocka_unit_test(an_extracted_kernel_keeps_only_its_own_symbols),
        cmocka_unit_test(listed_offsets_follow_their_instructions),
        cmocka_unit_test(variables_are_bound_to_the_programs_own),
        cmocka_unit_test(separately_compiled_callees_come_along_with_their_relocations),
        cmocka_unit_test(a_line_image_may_have_its_section_table_anywhere),
        cmocka_unit_test(lines_are_the_users_own_through_inlining),
        cmocka_unit_test(no_section_is_both_code_and_a_table),
        cmocka_unit_test(a_truncated_file_is_named_as_such),
        cmocka_unit_test(a_damaged_file_fails_with_a_message_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
