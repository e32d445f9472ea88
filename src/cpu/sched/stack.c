/* One path runs until it ends or reaches a token's place. Nothing else lets its siblings run, which
   is what makes the stack unfair. */
#include "cpu/sched/stack.h"

uint32_t stack_disabled(const Stack *stack, TokenType type)
{
    uint32_t lanes = 0;
    for (const Token *token = stack->tokens; token < stack->tokens + stack->depth; token++)
        lanes |= token->type == type ? token->waiting : 0;
    return lanes;
}

static void count_push(Stack *stack, TokenType type)
{
    stack->spilled = MIN(stack->spilled, stack->depth);
    bool spills = stack->depth - stack->spilled == TOKENS_ON_CHIP;
    stack->spilled += spills;
    stack->use.spills += spills;
    stack->use.pushes++;
    stack->use.splits += type == TOKEN_DIVERGE;
    stack->use.deepest = MAX(stack->use.deepest, stack->depth + 1);
}

/* Sides never share a lane, so they always find room. Without any other token, its lanes merely do
   not join. */
static Token *push(Stack *stack, Token token)
{
    unsigned others = 0;
    for (unsigned i = 0; stack->depth >= STACK_TOKENS - LANES && i < stack->depth; i++)
        others += stack->tokens[i].type != TOKEN_DIVERGE;
    if (token.type != TOKEN_DIVERGE && others >= STACK_TOKENS - LANES)
        return NULL;
    count_push(stack, token.type);
    stack->tokens[stack->depth] = token;
    return &stack->tokens[stack->depth++];
}

static void disable(RunningWarp *warp, Token *token, uint32_t lanes)
{
    Stack *stack = warp->scheduled;
    token->waiting |= lanes;
    for (unsigned i = warp->path_count; i--;) {
        Path *path = &warp->paths[i];
        EACH_ACTIVE (lane, path->lanes & lanes)
            stack->resumes[lane] = path->node;
        path->lanes &= ~lanes;
        if (!path->lanes)
            remove_path(warp, path);
    }
}

static void pop(RunningWarp *warp)
{
    Stack *stack = warp->scheduled;
    for (uint32_t left = stack->tokens[--stack->depth].waiting; left;) {
        Path path = {stack->resumes[__builtin_ctz(left)], 0, PATH_READY};
        EACH_ACTIVE (lane, left)
            path.lanes |= (uint32_t)(stack->resumes[lane] == path.node) << lane;
        left &= ~path.lanes;
        add_path(warp, path, false);
    }
}

/* Of two ready paths in the order of run_control(), whether the first is to run later. */
static bool runs_later(BranchOrder order, const Path *first, const Path *second)
{
    if (order == ORDER_LOWEST)
        return __builtin_ctz(first->lanes) > __builtin_ctz(second->lanes);
    return order == ORDER_HIGHEST ? first->lanes < second->lanes : order == ORDER_TAKEN;
}

/* Pushes all ready paths but one, which becomes the active one. False if there is none. */
static bool choose_side(RunningWarp *warp)
{
    for (;;) {
        Path *last = NULL;
        unsigned ready = 0;
        EACH_PATH (path, warp) {
            gather(warp, path);
            if (path->state == PATH_READY &&
                (!ready++ || !runs_later(warp->block->launch->scheduling.order, last, path)))
                last = path;
        }
        if (ready == 1)
            bring_to_front(warp, last);
        if (ready <= 1)
            return ready;
        disable(warp, push(warp->scheduled, (Token){TOKEN_DIVERGE, -1, last->lanes, 0, last->node}),
                last->lanes);
    }
}

/* Finds for each lane the innermost token of its present call that has this barrier or, for -1,
   this continuation. The lanes wait for it or, without `waits`, leave it. False if there was none.
 */
static bool meet_token(RunningWarp *warp, uint32_t lanes, int barrier, const Node *node, bool waits)
{
    Stack *stack = warp->scheduled;
    bool found = false;
    for (unsigned i = stack->depth; lanes && i--;) {
        Token *token = &stack->tokens[i];
        uint32_t own = token->lanes & lanes;
        if (token->type == TOKEN_CALL)
            lanes &= ~own;
        if (!own || token->type == TOKEN_CALL || token->type == TOKEN_DIVERGE ||
            token->barrier != barrier || (barrier < 0 && token->continuation != node))
            continue;
        found = true;
        lanes &= ~own;
        if (waits)
            disable(warp, token, own);
        else if (!((token->lanes &= ~own) & warp->alive))
            memmove(token, token + 1, (--stack->depth - i) * sizeof *token);
    }
    return found;
}

static uint32_t choices(RunningWarp *warp)
{
    const Stack *stack = warp->scheduled;
    bool joins_at_nodes = warp->block->launch->scheduling.rejoin != REJOIN_COMPILER;
    for (;;) {
        if (choose_side(warp)) {
            if (!joins_at_nodes ||
                !meet_token(warp, warp->paths->lanes, -1, warp->paths->node, true))
                return 1;
        } else if (stack->depth) {
            pop(warp);
        } else {
            return 0;
        }
    }
}

static void note_divergence(RunningWarp *warp, const Node *node, uint32_t lanes)
{
    Rejoin rejoin = warp->block->launch->scheduling.rejoin;
    const Node *join = rejoin == REJOIN_EARLIEST ? node->earliest_join
                       : rejoin == REJOIN_LOOP   ? node->join_after_loop
                                                 : NULL;
    bool is_break = rejoin == REJOIN_LOOP ? node->is_in_loop : node->leaves_loop;
    if (join && warp->paths->lanes != lanes)
        push(warp->scheduled, (Token){is_break ? TOKEN_BREAK : TOKEN_SYNC, -1, lanes, 0, join});
}

/* The compiler also uses CALL as a plain jump, and printf comes back at once. */
static bool has_entered_function(const RunningWarp *warp, const Node *call, uint32_t lanes)
{
    const Operand *target = insn_operand(&call->step.insn, OPERAND_TARGET);
    const Cubin *cubin = warp->block->launch->grid->function->module->cubin;
    if (!target)
        return warp->paths->lanes != (warp->active | lanes) || warp->paths->node != call + 1;
    if (call->section >= cubin->sections.count)
        return false;
    VEC_EACH (symbol, &cubin->sections.items[call->section].symbols) {
        if ((int64_t)cubin->symbols.items[*symbol].header.st_value == target->value)
            return true;
    }
    return false;
}

static void return_to_caller(RunningWarp *warp, uint32_t lanes)
{
    Stack *stack = warp->scheduled;
    for (unsigned i = stack->depth; lanes && i--;) {
        Token *token = &stack->tokens[i];
        if (token->type == TOKEN_CALL && token->lanes & lanes) {
            disable(warp, token, token->lanes & lanes);
            lanes &= ~token->lanes;
        }
    }
}

static void follow_compiler(RunningWarp *warp, const Node *node, uint32_t lanes)
{
    const Insn *insn = &node->step.insn;
    int barrier = (int)insn->operands[1].value;
    meet_token(warp, lanes, barrier, NULL, insn->op == OP_BSYNC);
    if (insn->op != OP_BSSY)
        return;
    const DecodedSection *code = node->code;
    uint64_t end = MIN((uint64_t)last_operand(insn)->value / INSN_SIZE, code->count);
    push(warp->scheduled, (Token){node->leaves_loop ? TOKEN_BREAK : TOKEN_SYNC, barrier, lanes, 0,
                                  &code->nodes[end]});
}

/* After run_control() has moved the lanes. */
static void update_stack(RunningWarp *warp, const Node *node, uint32_t lanes)
{
    Op op = node->step.insn.op;
    if (op == OP_CALL && has_entered_function(warp, node, lanes))
        push(warp->scheduled, (Token){TOKEN_CALL, -1, lanes, 0, node + 1});
    else if (op == OP_BRA || op == OP_BRX)
        note_divergence(warp, node, warp->active);
    else if (op == OP_RET)
        return_to_caller(warp, lanes);
    else if ((op == OP_BSSY || op == OP_BSYNC || op == OP_BREAK) &&
             warp->block->launch->scheduling.rejoin == REJOIN_COMPILER)
        follow_compiler(warp, node, lanes);
}

static bool step(RunningWarp *warp, unsigned choice)
{
    (void)choice;
    const Node *node = warp->paths->node;
    uint32_t lanes;
    bool goes_on = true;
    if (!apart_step(warp, &lanes)) {
        goes_on = run_control(warp, &node->step, lanes);
        if (lanes)
            update_stack(warp, node, lanes);
    }
    if (warp->block->launch->observer) {
        choices(warp); /* so that it sees the stack of the next step */
        OBSERVE(warp->block->launch, stepped, warp, node, warp->active);
    }
    return goes_on;
}

static void start(RunningWarp *warp)
{
    apart_start(warp, warp->block->launch->scheduling.rejoin != REJOIN_COMPILER);
    Stack *stack = warp->scheduled;
    stack->depth = stack->spilled = 0;
    stack->use = (StackUse){0};
}

static uint64_t hash(const RunningWarp *warp)
{
    const Stack *stack = warp->scheduled;
    uint64_t hash = 0;
    EACH_PATH (path, warp)
        hash = hash_add(hash, path->lanes);
    for (const Token *token = stack->tokens; token < stack->tokens + stack->depth; token++) {
        hash = hash_add(hash, (uint64_t)token->lanes << 32 | token->waiting);
        hash = hash_add(hash, (uint64_t)token->continuation->number << 32 | token->type);
    }
    return hash;
}

const Scheduler stack_scheduler = {sizeof(Stack), start, run_stepwise, choices, step, hash};
