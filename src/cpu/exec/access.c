/* Loads, stores and fences in every memory space. Each is checked, and complete at once. */
#include "cpu/exec/access.h"

enum {
    ACCESS_SIGNED = 1,
    ACCESS_POLLS = 2,
    SHARED_OFFSET_MASK = 0xffffff
};

static uint8_t *global_pointer(ThreadBlock *block, uint64_t address, unsigned size)
{
    for (unsigned i = 0; i <= KNOWN_REGIONS; i++) {
        Region *region = &block->regions[(block->next_region - i) % KNOWN_REGIONS];
        if (i == KNOWN_REGIONS)
            *(region = &block->regions[++block->next_region % KNOWN_REGIONS]) =
                memory_find(address);
        if (address - region->start < region->size &&
            region->size - (address - region->start) >= size)
            return (uint8_t *)address;
    }
    return NULL;
}

static uint8_t *checked(RunningWarp *warp, const Step *step, unsigned lane, Space space,
                        uint8_t *pointer, uint64_t address, unsigned size, unsigned alignment)
{
    static const char *const names[] = {"global", "shared", "local"};
    if (!pointer || address & (alignment - 1))
        raise_fault(warp, step, lane, pointer ? FAULT_MISALIGNED : FAULT_ADDRESS,
                    "%s access of %u bytes at 0x%llx in %s memory",
                    pointer ? "a misaligned" : "an out-of-bounds", size,
                    (unsigned long long)address, names[space]);
    return pointer;
}

ThreadBlock *block_named(RunningWarp *warp, const Step *step, unsigned lane, uint32_t address)
{
    uint32_t rank = address >> RANK_SHIFT, size = warp->block->launch->cluster_size;
    if (rank >= size)
        raise_fault(warp, step, lane, FAULT_ADDRESS,
                    "an access to the shared memory of block %u in a cluster of %u", rank, size);
    if (!warp->block->peers[rank]->live_warps)
        raise_fault(warp, step, lane, FAULT_ADDRESS,
                    "an access to the shared memory of block %u of the cluster, which has ended",
                    rank);
    return warp->block->peers[rank];
}

uint8_t *shared_pointer(RunningWarp *warp, const Step *step, unsigned lane, const ThreadBlock *home,
                        uint32_t address, unsigned size, unsigned alignment)
{
    address &= SHARED_OFFSET_MASK;
    bool fits = (uint64_t)address + size <= home->launch->shared_size;
    return checked(warp, step, lane, SPACE_SHARED, fits ? home->shared + address : NULL, address,
                   size, alignment);
}

static uint8_t *pointer_in(RunningWarp *warp, const Step *step, unsigned lane, Space space,
                           uint64_t address, unsigned size)
{
    ThreadBlock *block = warp->block;
    const Launch *launch = block->launch;
    if (space == SPACE_GENERIC && address >> 32 == SHARED_WINDOW && launch->cluster_size > 1)
        block = block_named(warp, step, lane, (uint32_t)address);
    if (space == SPACE_GENERIC)
        space = address >> 32 == SHARED_WINDOW  ? SPACE_SHARED
                : address >> 32 == LOCAL_WINDOW ? SPACE_LOCAL
                                                : space;
    if (space == SPACE_SHARED)
        return shared_pointer(warp, step, lane, block, (uint32_t)address, size, size);
    uint8_t *pointer;
    if (space == SPACE_GENERIC) {
        pointer = global_pointer(block, address, size);
    } else {
        address = (uint32_t)address;
        pointer =
            address + size <= launch->stack_size
                ? block->local + (size_t)(warp->first_thread + lane) * launch->stack_size + address
                : NULL;
    }
    return checked(warp, step, lane, space, pointer, address, size, size);
}

uint8_t *generic_pointer(RunningWarp *warp, const Step *step, unsigned lane, uint64_t address,
                         unsigned size)
{
    return pointer_in(warp, step, lane, SPACE_GENERIC, address, size);
}

VECTORISED static void find_addresses(const Warp *warp, const Operand *place, Space space,
                                      uint64_t *addresses)
{
    uint64_t base = (uint64_t)place->value;
    if (place->ureg != URZ && !place->descriptor)
        base += warp->uregs[place->ureg] |
                (space == SPACE_GENERIC ? (uint64_t)warp->uregs[place->ureg + 1] << 32 : 0);
    const Lanes *low = place->reg == RZ ? &zero_lanes : &warp->regs[place->reg];
    const Lanes *high = place->reg == RZ || place->width < 2 ? &zero_lanes : low + 1;
    unsigned stride = place->suffix ? place->suffix + 1U : 0;
    EACH_LANE (i)
        addresses[i] = base + ((uint64_t)high->lane[i] << 32 | low->lane[i] << stride);
}

void find_pointers(Warp *warp, const Step *step, const Operand *place, Space space, uint32_t mask,
                   uint8_t **pointers)
{
    ThreadBlock *block = running(warp)->block;
    unsigned size = step->options[OPTION_SIZE];
    uint64_t addresses[LANES];
    find_addresses(warp, place, space, addresses);
    /* Most often the whole warp stays within shared memory, or within its first lane's region. */
    Region region = {block->rank << RANK_SHIFT, block->launch->shared_size};
    uint64_t first = addresses[__builtin_ctz(mask)], host = (uint64_t)block->shared - region.start,
             stray = space == SPACE_LOCAL;
    if (space == SPACE_GENERIC) {
        region = (Region){0};
        host = 0;
        for (unsigned i = 0; i < KNOWN_REGIONS; i++)
            if (first - block->regions[i].start < block->regions[i].size)
                region = block->regions[i];
    }
    stray |= region.size < size;
    EACH_LANE (i) {
        stray |= (mask >> i & 1) & ((addresses[i] - region.start > region.size - size) |
                                    ((addresses[i] & (size - 1)) != 0));
        pointers[i] = (uint8_t *)(host + addresses[i]);
    }
    if (stray) {
        EACH_ACTIVE (i, mask)
            pointers[i] = pointer_in(running(warp), step, i, space, addresses[i], size);
    }
}

static uint32_t narrow_value(const uint8_t *at, unsigned size, bool is_signed)
{
    uint32_t value = size == 1 ? *at : (uint32_t)load_le(at, 2), sign = 1U << (8 * size - 1);
    return is_signed ? (value ^ sign) - sign : value;
}

static void load_lanes(Warp *warp, const Step *step, const Operand *result, uint32_t mask,
                       uint32_t present, uint8_t *const *pointers)
{
    unsigned size = step->options[OPTION_SIZE];
    Lanes values[8];
    unsigned words = MAX(size / 4, 1);
    if (present != ALL_LANES)
        memset(values, 0, words * sizeof *values);
    /* Other threads of the host may be writing, and 8 aligned bytes must not tear. */
    EACH_ACTIVE (i, present) {
        if (size <= 4)
            values[0].lane[i] =
                size == 4
                    ? *(volatile uint32_t *)pointers[i]
                    : narrow_value(pointers[i], size, step->options[OPTION_MODE] & ACCESS_SIGNED);
        for (unsigned word = 0; word + 1 < size / 4; word += 2) {
            uint64_t pair = ((volatile uint64_t *)pointers[i])[word / 2];
            values[word].lane[i] = (uint32_t)pair;
            values[word + 1].lane[i] = (uint32_t)(pair >> 32);
        }
    }
    /* The upper half of 256 bits goes to the operand before. */
    for (unsigned word = 0; word < words; word++)
        write_result(warp, result - word / 4, word % 4, mask, &values[word]);
}

static void load(Warp *warp, const Step *step, uint32_t mask)
{
    const Insn *insn = &step->insn;
    const Operand *place = insn_operand(insn, OPERAND_ADDRESS), *condition = place + 1;
    uint32_t present = condition < insn->operands + insn->operand_count
                           ? mask & read_predicate(warp, condition)
                           : mask;
    uint8_t *pointers[LANES];
    if (present)
        find_pointers(warp, step, place, step->options[OPTION_SPACE], present, pointers);
    Access access = begin_access(warp, step, ACCESS_LOAD, present, pointers);
    load_lanes(warp, step, place - 1, mask, present, pointers);
    end_access(warp, access, 0);
    running(warp)->block->polled |= step->options[OPTION_MODE] & ACCESS_POLLS;
}

Bytes bank_by_handle(const Warp *warp, unsigned ureg)
{
    if (ureg + 1 >= URZ)
        return (Bytes){0};
    const Arch *arch = running((Warp *)warp)->block->launch->grid->function->kernel->arch;
    Bytes bank = arch_bank_of_handle(arch, load_le(&warp->uregs[ureg], sizeof(uint64_t)));
    Region region = memory_find((uint64_t)bank.data);
    size_t room = region.size ? region.start + region.size - (uint64_t)bank.data : 0;
    return (Bytes){bank.data, MIN(bank.size, align_up(room, 4))};
}

static void load_constant(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *result = &step->insn.operands[0], *place = result + 1;
    Bytes bank = bank_of(warp, place);
    unsigned size = step->options[OPTION_SIZE];
    uint32_t base = (uint32_t)place->value +
                    (place->ureg == URZ || place->descriptor ? 0 : warp->uregs[place->ureg]);
    if (place->reg == RZ && size >= 4) {
        for (unsigned word = 0; word < result->width; word++) {
            Lanes values;
            uint32_t value = constant_word(bank, (uint16_t)base + 4 * word);
            EACH_LANE (i)
                values.lane[i] = value;
            write_result(warp, result, word, mask, &values);
        }
        return;
    }
    uint8_t *pointers[LANES];
    uint32_t present = 0;
    EACH_ACTIVE (i, mask) {
        uint32_t offset =
            (uint16_t)(base + (place->reg == RZ ? 0 : warp->regs[place->reg].lane[i])) & -size;
        if (offset + size <= bank.size) {
            pointers[i] = (uint8_t *)bank.data + offset;
            present |= 1U << i;
        }
    }
    load_lanes(warp, step, result, mask, present, pointers);
}

static void store_256(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *place = &step->insn.operands[0];
    uint8_t *pointers[LANES];
    find_pointers(warp, step, place, SPACE_GENERIC, mask, pointers);
    Access access = begin_access(warp, step, ACCESS_STORE, mask, pointers);
    uint32_t changed = 0;
    EACH_ACTIVE (i, mask) {
        for (unsigned pair = 0; pair < 4; pair++) {
            uint64_t value = pair_of(warp, place + 1 + pair / 2, pair % 2 * 2, i, 8);
            volatile uint64_t *at = (volatile uint64_t *)pointers[i] + pair;
            changed |= (uint32_t)(*at != value) << i;
            *at = value;
        }
    }
    end_access(warp, access, changed);
}

static void store(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *place = &step->insn.operands[0];
    unsigned size = step->options[OPTION_SIZE];
    uint8_t *pointers[LANES];
    find_pointers(warp, step, place, step->options[OPTION_SPACE], mask, pointers);
    Access access = begin_access(warp, step, ACCESS_STORE, mask, pointers);
    bool is_observed = running(warp)->block->launch->observer;
    uint32_t changed = 0;
    EACH_ACTIVE (i, mask) {
        uint64_t value = pair_of(warp, place + 1, 0, i, size);
        uint64_t high = size == 16 ? pair_of(warp, place + 1, 2, i, size) : 0;
        if (is_observed)
            changed |=
                (uint32_t)(size == 4 ? load_le(pointers[i], 4) != value
                                     : memcmp(pointers[i], (uint64_t[]){value, high}, size) != 0)
                << i;
        if (size == 16)
            ((volatile uint64_t *)pointers[i])[1] = high;
        if (size >= 8)
            *(volatile uint64_t *)pointers[i] = value;
        else if (size == 4)
            *(volatile uint32_t *)pointers[i] = (uint32_t)value;
        else
            store_le(pointers[i], size, value);
    }
    end_access(warp, access, changed);
}

/* With ZFILL, the low bits of the source address count the bytes that are left out. */
static void copy_to_shared(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *operands = step->insn.operands;
    unsigned size = step->options[OPTION_SIZE];
    uint32_t present = read_predicate(warp, &operands[2]);
    uint8_t *pointers[LANES], *origins[LANES], values[LANES][16] = {0};
    uint64_t sources[LANES];
    uint32_t whole = 0;
    find_pointers(warp, step, &operands[0], SPACE_SHARED, mask, pointers);
    find_addresses(warp, &operands[1], SPACE_GENERIC, sources);
    EACH_ACTIVE (i, mask) {
        unsigned missing = !(present >> i & 1)            ? size
                           : step->options[OPTION_FORMAT] ? sources[i] & (size - 1)
                                                          : 0;
        if (!missing)
            origins[i] = generic_pointer(running(warp), step, i, sources[i], size);
        whole |= (uint32_t)!missing << i;
        for (unsigned byte = 0; missing && byte < size - missing; byte++)
            values[i][byte] =
                *generic_pointer(running(warp), step, i, sources[i] - missing + byte, 1);
    }
    Access access = begin_access(warp, step, ACCESS_LOAD, whole, origins);
    EACH_ACTIVE (i, whole)
        memcpy(values[i], origins[i], size);
    end_access(warp, access, 0);
    access = begin_access(warp, step, ACCESS_STORE, mask, pointers);
    EACH_ACTIVE (i, mask)
        memcpy(pointers[i], values[i], size);
    end_access(warp, access, mask);
}

/* LDSM and STSM: eight lanes give the rows of each 8 by 8 matrix of 16-bit values. */
static void move_matrices(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *place = insn_operand(&step->insn, OPERAND_ADDRESS),
                  *data = insn_operand(&step->insn, OPERAND_REG);
    uint8_t *rows[LANES];
    uint32_t givers = ALL_LANES >> (LANES - 8 * data->width);
    find_pointers(warp, step, place, SPACE_SHARED, givers, rows);
    OBSERVE(running(warp)->block->launch, lanes_exchange, running(warp), mask);
    Access access =
        begin_access(warp, step, data->written ? ACCESS_LOAD : ACCESS_STORE, givers, rows);
    for (unsigned matrix = 0; matrix < data->width; matrix++) {
        Lanes spare, values = *read_source(warp, data, matrix, &spare);
        for (unsigned element = 0; element < 2 * LANES; element++) {
            size_t row = element / 8, column = element % 8;
            uint8_t *at = step->options[OPTION_FORMAT]
                              ? rows[8 * (size_t)matrix + column] + 2 * row
                              : rows[8 * (size_t)matrix + row] + 2 * column;
            uint8_t *held = (uint8_t *)values.lane + 2 * (size_t)element;
            memcpy(data->written ? held : at, data->written ? at : held, 2);
        }
        if (data->written)
            write_result(warp, data, matrix, mask, &values);
    }
    end_access(warp, access, data->written ? 0 : givers);
    OBSERVE(running(warp)->block->launch, lanes_exchange, running(warp), mask);
}

static void query_space(Warp *warp, const Step *step, uint32_t mask)
{
    uint64_t addresses[LANES];
    const ThreadBlock *block = running(warp)->block;
    uint32_t inside = 0;
    find_addresses(warp, &step->insn.operands[2], SPACE_GENERIC, addresses);
    EACH_LANE (i) {
        uint64_t window = addresses[i] >> 32;
        Space space = window == SHARED_WINDOW  ? SPACE_SHARED
                      : window == LOCAL_WINDOW ? SPACE_LOCAL
                                               : SPACE_GENERIC;
        bool is_remote = space == SPACE_SHARED && block->launch->cluster_size > 1 &&
                         (uint32_t)addresses[i] >> RANK_SHIFT != block->rank;
        inside |= (uint32_t)(space == step->options[OPTION_SPACE] &&
                             (!is_remote || step->options[OPTION_FORMAT]))
                  << i;
    }
    write_predicate(warp, &step->insn.operands[0], mask, inside);
}

static void fence(Warp *warp, const Step *step, uint32_t mask)
{
    (void)mask;
    atomic_thread_fence(memory_order_seq_cst);
    OBSERVE(running(warp)->block->launch, fence, running(warp), (const Node *)step);
}

bool prepare_access(Step *step)
{
    static const uint8_t sizes[] = {1, 1, 2, 2, 8, 16, 32, 4};
    const Insn *insn = &step->insn;
    Op op = insn->op;
    uint32_t size = WHICH(insn, "U8", "S8", "U16", "S16", "64", "128", "256"),
             *options = step->options;
    options[OPTION_SPACE] = op == OP_LDS || op == OP_STS || op == OP_ATOMS ? SPACE_SHARED
                            : op == OP_LDL || op == OP_STL                 ? SPACE_LOCAL
                                                                           : SPACE_GENERIC;
    options[OPTION_SIZE] = op == OP_LDSM || op == OP_STSM ? 16 : sizes[size];
    options[OPTION_MODE] =
        (size == 1 || size == 3) * ACCESS_SIGNED | insn_can_poll(insn) * ACCESS_POLLS;
    options[OPTION_FORMAT] = WHICH(insn, "ZFILL", "MT88") < 2;
    if (op == OP_LD || op == OP_LDG || op == OP_LDS || op == OP_LDL)
        step->run = load;
    else if (op == OP_ST || op == OP_STG || op == OP_STS || op == OP_STL)
        step->run = options[OPTION_SIZE] == 32 ? store_256 : store;
    else if ((op == OP_LDC || op == OP_ULDC) && WHICH(insn, "IL", "IS", "ISL") == 3)
        step->run = load_constant;
    else if (op == OP_ATOM || op == OP_ATOMG || op == OP_ATOMS || op == OP_REDG)
        step->run = prepare_atomic(insn, options);
    else if (op == OP_QSPC) {
        options[OPTION_SPACE] = insn_has(insn, "G")   ? SPACE_GENERIC
                                : insn_has(insn, "L") ? SPACE_LOCAL
                                                      : SPACE_SHARED;
        options[OPTION_FORMAT] = insn_has(insn, "D"); /* the whole cluster's counts */
        step->run = query_space;
    } else
        step->run = op == OP_LDGSTS                                                 ? copy_to_shared
                    : (op == OP_LDSM || op == OP_STSM) && insn_has(insn, "16")      ? move_matrices
                    : op == OP_MEMBAR || (op == OP_CCTL && insn_has(insn, "IVALL")) ? fence
                                                                                    : NULL;
    return step->run;
}
