#include "support.h"

#include "sass/inflight.h"
#include "sass/table/operands.h"

static const char *printed(Insn insn)
{
    char *text = NEW(&test_job, char, INSN_TEXT_SIZE);
    insn_print(arch_find(90), &insn, 0, text);
    return text;
}

TEST(mnemonics_are_sorted_for_the_assembler)
{
    for (Op op = 1; op < OP_COUNT; op++)
        assert_true(strcmp(op_name(op - 1), op_name(op)) < 0);
}

TEST(assembled_instructions_print_as_they_were_spelt)
{
    assert_string_equal(
        printed(INSN("FFMA.FTZ.RM", reg(4), negate(reg(5)), f32(0.5F), absolute(reg(7)))),
        "FFMA.FTZ.RM R4, -R5, 0.5, |R7|");
    assert_string_equal(
        printed(INSN("DSETP.GEU.OR", pred(1), pred(PT), reg(2), f64(-3), negate(pred(0)))),
        "DSETP.GEU.OR P1, PT, R2, -3, !P0");
    assert_string_equal(printed(INSN("STL.64", address(1, -8), reg(2))), "STL.64 [R1+-0x8], R2");
    assert_string_equal(printed(INSN("VOTE.ANY", pred(3), pred(3))), "VOTE.ANY P3, P3");
}

TEST(the_assembler_refuses_what_has_no_encoding)
{
    const Arch *arch = arch_find(90);
    Insn insn;
    const Operand two_numbers[] = {reg(0), reg(1), f32(1), f32(2)};
    const Operand far[] = {address(1, 1 << 23), reg(2)}, moved[] = {reg(0), negate(reg(1))};
    assert_false(insn_assemble(arch, "FFMA", two_numbers, 4, &insn));
    assert_false(insn_assemble(arch, "FADD.WIDE", two_numbers, 3, &insn));
    assert_false(insn_assemble(arch, "FAD", two_numbers, 3, &insn));
    assert_false(insn_assemble(arch, "STL", far, 2, &insn));
    assert_false(insn_assemble(arch, "MOV", moved, 2, &insn));
}

TEST(whatever_decodes_encodes_to_the_same_bits)
{
    const Arch *arch = arch_find(90);
    const Cubin *cubin = cubin_read(&test_job, fixture("samples.cubin"));
    unsigned decoded = 0;
    for (int round = 0; round < 200000; round++) {
        uint32_t kernel = cubin->kernels.items[random_below(cubin->kernels.count)];
        Bytes text = symbol_section(cubin, &cubin->symbols.items[kernel])->data;
        uint8_t word[INSN_SIZE], again[INSN_SIZE];
        memcpy(word, text.data + (size_t)random_below(text.size / INSN_SIZE) * INSN_SIZE,
               INSN_SIZE);
        for (uint32_t flips = random_below(4); flips; flips--)
            word[random_below(INSN_SIZE)] ^= (uint8_t)(1U << random_below(8));
        Insn insn;
        char line[INSN_TEXT_SIZE];
        if (!insn_decode(arch, word, 0x400, &insn))
            continue;
        decoded++;
        insn_print(arch, &insn, 0x400, line);
        assert_true(insn_encode(&insn, 0x400, again));
        assert_memory_equal(word, again, INSN_SIZE);
    }
    assert_in_range(decoded, 80000, 190000);
}

static const Program *program_of(const Insn *insns, uint32_t count)
{
    uint8_t *text = job_alloc(&test_job, count, INSN_SIZE);
    for (uint32_t i = 0; i < count; i++)
        assert_true(insn_encode(&insns[i], i * INSN_SIZE, text + (size_t)i * INSN_SIZE));
    Listing *listing = NEW(&test_job, Listing, 1);
    *listing =
        (Listing){.text = {text, (size_t)count * INSN_SIZE}, .is_kernel = true, .registers = 16};
    return program_decode(&test_job, arch_find(90), listing);
}

TEST(a_guarded_write_does_not_end_a_life_and_a_loop_extends_it)
{
    Insn insns[] = {INSN("MOV", reg(4), imm(1)), INSN("FADD", reg(5), reg(4), reg(6)),
                    INSN("MOV", reg(6), imm(2)), INSN("BRA", target(0x10)),
                    assembled("EXIT", NULL, 0)};
    insn_set_guard(&insns[2], pred(0));
    insn_set_guard(&insns[3], pred(1));
    Liveness live = program_liveness(&test_job, program_of(insns, COUNT(insns)));
    assert_false(regset_has(&live.before[0], 4));
    assert_true(regset_has(&live.before[3], 4));
    assert_true(regset_has(&live.before[2], 6));
    assert_false(regset_has(&live.before[2], 5));
    assert_false(regset_has(&live.before[4], 4));
}

TEST(a_subroutine_keeps_its_callers_registers_without_mixing_them)
{
    const Insn insns[] = {INSN("CALL.REL.NOINC", target(0x60)),
                          INSN("STL", address(1, 0), reg(4)),
                          INSN("MOV", reg(5), imm(0)),
                          INSN("CALL.REL.NOINC", target(0x60)),
                          INSN("STL", address(1, 0), reg(5)),
                          assembled("EXIT", NULL, 0),
                          INSN("RET.REL.NODEC", reg(8), section_start())};
    Liveness live = program_liveness(&test_job, program_of(insns, COUNT(insns)));
    assert_true(regset_has(&live.before[6], 4) && regset_has(&live.before[6], 5));
    assert_true(regset_has(&live.before[0], 8));
    assert_false(regset_has(&live.before[0], 5));
    assert_false(regset_has(&live.before[3], 4));
}

static bool is_busy(const InFlight *flight, unsigned id)
{
    RegSet busy = inflight_busy(flight, 0);
    return regset_has(&busy, id);
}

TEST(an_unmarked_store_stays_in_flight_through_any_wait)
{
    InFlight flight = {0};
    Insn store = INSN("STG.E", address(2, 0), reg(4)), load = INSN("LDL", reg(6), address(1, 0));
    Insn overwrite = INSN("MOV", reg(4), imm(0)), guarded = overwrite;
    load.control.write_scoreboard = 2;
    insn_set_guard(&guarded, pred(0));
    inflight_issue(&flight, &store);
    inflight_issue(&flight, &load);
    assert_true(is_busy(&flight, 6));
    inflight_wait(&flight, 63);
    assert_false(is_busy(&flight, 6));
    inflight_issue(&flight, &guarded);
    inflight_insert(&flight, &overwrite);
    assert_true(is_busy(&flight, 2) && is_busy(&flight, 3) && is_busy(&flight, 4));
    inflight_issue(&flight, &overwrite);
    assert_false(is_busy(&flight, 4));
}

TEST(added_registers_never_lower_occupancy)
{
    for (unsigned registers = 1; registers <= 255; registers++) {
        unsigned most = arch_registers_at_same_occupancy(registers);
        assert_in_range(most, registers, 255);
        for (unsigned threads = 32; threads <= 1024; threads += 32)
            assert_int_equal(arch_resident_blocks(most, threads),
                             arch_resident_blocks(registers, threads));
    }
    assert_int_equal(arch_resident_blocks(64, 1024), 1);
    assert_int_equal(arch_resident_blocks(65, 1024), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mnemonics_are_sorted_for_the_assembler),
        cmocka_unit_test(assembled_instructions_print_as_they_were_spelt),
        cmocka_unit_test(the_assembler_refuses_what_has_no_encoding),
        cmocka_unit_test(whatever_decodes_encodes_to_the_same_bits),
        cmocka_unit_test(a_guarded_write_does_not_end_a_life_and_a_loop_extends_it),
        cmocka_unit_test(a_subroutine_keeps_its_callers_registers_without_mixing_them),
        cmocka_unit_test(an_unmarked_store_stays_in_flight_through_any_wait),
        cmocka_unit_test(added_registers_never_lower_occupancy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
