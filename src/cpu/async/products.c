/* The matrix products of warp groups. Each warp has 16 rows of one. They are worked out when some
   warp of the four waits for them, and for all four then: programs let one thread say that the
   whole group is done with its factors. */
#include "cpu/async/backlog.h"

enum {
    MOST_PRODUCTS = 256 /* under way in one warp */
};

static void unpack(const FactorLayout *layout, unsigned piece, const uint8_t *from,
                   uint8_t (*rows)[PRODUCT_DEPTH_BYTES])
{
    if (!layout->is_transposed)
        memcpy(&rows[piece / 2][(size_t)(piece % 2) * PIECE], from, PIECE);
    for (size_t i = 0; layout->is_transposed && i < CORE_ROWS; i++)
        memcpy(&rows[(size_t)(piece / 16) * CORE_ROWS + i][(size_t)(piece % 16) * 2], from + 2 * i,
               2);
}

/* With null for `rows`, it only checks and announces the accesses. */
static void read_factor(RunningWarp *warp, const Product *product, bool is_b,
                        uint8_t (*rows)[PRODUCT_DEPTH_BYTES])
{
    const Launch *launch = warp->block->launch;
    const Node *node = product->deferred.node;
    FactorLayout layout = factor_layout(&node->step.insn, is_b, product->descriptors[is_b],
                                        product->deferred.thread / LANES);
    for (unsigned first = 0; first < 2 * layout.rows; first += LANES) {
        uint8_t *pointers[LANES];
        uint32_t pieces = ALL_LANES >> (LANES - MIN(2 * layout.rows - first, LANES));
        Access access = {node, ACCESS_LOAD, PIECE, pieces, 0, pointers, &product->deferred};
        EACH_ACTIVE (i, pieces)
            pointers[i] = shared_pointer(warp, &node->step, 0, warp->block,
                                         factor_piece_address(&layout, first + i), PIECE, PIECE);
        if (!rows) {
            OBSERVE(launch, access_announced, warp, &access);
            continue;
        }
        OBSERVE(launch, access_begins, warp, &access);
        EACH_ACTIVE (i, pieces)
            unpack(&layout, first + i, pointers[i], rows);
        OBSERVE(launch, access_ends, warp, &access);
    }
}

static void end_oldest(RunningWarp *warp)
{
    WarpBacklog *own = warp_backlog(warp);
    Product *product = own->products.items;
    const Step *step = &product->deferred.node->step;
    const Insn *insn = &step->insn;
    const Operand *descriptors = descriptors_of(insn);
    Factors factors;
    factors.columns = columns_of(insn);
    factors.accumulates = product->accumulates;
    factors.is_negated = descriptors->suffix & NEGATES_B;
    if (has_a_in_registers(insn)) {
        memcpy(factors.a, product->a, sizeof factors.a);
        factors.is_negated ^= insn->operands[1].negated;
    } else {
        read_factor(warp, product, false, factors.a);
        factors.is_negated ^= (descriptors->suffix & NEGATES_A) != 0;
    }
    read_factor(warp, product, true, factors.b);
    multiply_in_group(&warp->warp, step, &factors, descriptors + 1);
    OBSERVE(warp->block->launch, deferred_ends, warp->block, &product->deferred);
    memmove(product, product + 1, --own->products.count * sizeof *product);
}

/* Four lanes share a row. The registers go down by eight rows, and then along. */
static void keep_registers(const Warp *warp, const Operand *a, Product *product)
{
    for (unsigned word = 0; word < a->width; word++) {
        Lanes spare;
        const Lanes *values = read_source(warp, a, word, &spare);
        EACH_LANE (i)
            store_le(&product->a[i / 4 + word % 2 * CORE_ROWS][word / 2 * PIECE + i % 4 * 4], 4,
                     values->lane[i]);
    }
}

static void start(RunningWarp *warp, const Step *step)
{
    const uint64_t base_offset = 7ULL << 49;
    const Insn *insn = &step->insn;
    const Operand *descriptors = descriptors_of(insn);
    WarpBacklog *own = warp_backlog(warp);
    Product product = {{(const Node *)step, warp->block->rank, warp->first_thread},
                       own->product_groups,
                       read_predicate(&warp->warp, insn_operand(insn, OPERAND_UPRED))};
    if (descriptors->reg != URZ)
        memcpy(product.descriptors, &warp->warp.uregs[descriptors->reg],
               sizeof product.descriptors);
    if ((product.descriptors[1] | (has_a_in_registers(insn) ? 0 : product.descriptors[0])) &
        base_offset)
        refuse(warp, step, 0, "a matrix descriptor with a base offset");
    OBSERVE(warp->block->launch, deferred_starts, warp, &product.deferred);
    if (has_a_in_registers(insn))
        keep_registers(&warp->warp, &insn->operands[1], &product);
    else
        read_factor(warp, &product, false, NULL);
    read_factor(warp, &product, true, NULL);
    *VEC_ADD(warp->block->job, &own->products) = product;
    if (own->products.count > MOST_PRODUCTS)
        end_oldest(warp);
}

/* One without a result only closes a group. */
static void issue(Warp *warp, const Step *step, uint32_t mask)
{
    RunningWarp *own = running(warp);
    if (mask != ALL_LANES ||
        (own->first_thread / LANES | (GROUP_WARPS - 1)) >= own->block->warp_count)
        refuse(own, step, (unsigned)__builtin_ctz(mask), "wgmma in less than a whole warp group");
    if (step->insn.operands[0].reg != RZ)
        start(own, step);
    if (closes_group(&step->insn)) {
        warp_backlog(own)->product_groups++;
        products_advance(own);
    }
}

Handler prepare_product(Step *step)
{
    const Insn *insn = &step->insn;
    bool has_halves = insn->op == OP_HGMMA && !insn_has(insn, "TF32");
    prepare_group_product(step);
    return has_halves || !(descriptors_of(insn)->suffix & (TRANSPOSES_A | TRANSPOSES_B)) ? issue
                                                                                         : NULL;
}

/* Ends the first `groups` in all the warps. False if one of them has not come that far. */
static bool end_groups(RunningWarp *first, RunningWarp *end, uint32_t groups)
{
    for (const RunningWarp *warp = first; warp < end; warp++)
        if (warp->alive && warp_backlog(warp)->product_groups < groups)
            return false;
    for (RunningWarp *warp = first; warp < end; warp++) {
        const WarpBacklog *own = warp_backlog(warp);
        while (own->products.count && own->products.items->group < groups)
            end_oldest(warp);
    }
    return true;
}

void products_advance(RunningWarp *member)
{
    ThreadBlock *block = member->block;
    RunningWarp *first = member - (member - block->warps) % GROUP_WARPS;
    RunningWarp *end = first + MIN(GROUP_WARPS, block->warps + block->warp_count - first);
    for (RunningWarp *warp = first; warp < end; warp++) {
        uint32_t committed = warp_backlog(warp)->product_groups, ready = 0;
        EACH_PATH (path, warp) {
            if (path->state != PATH_AT_GROUP || insn_of(path)->op != OP_WARPGROUP)
                continue;
            uint32_t left = (uint32_t)last_operand(insn_of(path))->value;
            ready |= end_groups(first, end, committed - MIN(left, committed)) ? path->lanes : 0;
        }
        if (!ready)
            continue;
        OBSERVE(block->launch, products_awaited, warp, ready);
        release(warp, ready);
    }
}

void products_wait(RunningWarp *warp, uint32_t lanes)
{
    wait_here(warp, lanes, PATH_AT_GROUP);
    products_advance(warp);
}
