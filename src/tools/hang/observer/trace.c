#include "tools/hang/observer/trace.h"

#include "cpu/sched/stack.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void trace_launch(const Launch *launch)
{
    const char *symbol = launch->grid->function->name;
    int length = 0;
    while (symbol[length] > ' ' && symbol[length] <= '~') /* nothing that acts on a terminal */
        length++;
    fprintf(stderr, "launch %" PRIu64 ": %.*s\nblock.warp lanes offset instruction | afterwards\n",
            launch->grid->mark.number, length, symbol);
}

static void write_stack(FILE *out, const Stack *stack)
{
    static const char *const types[] = {"sync", "diverge", "break", "call"};
    uint32_t broken = stack_disabled(stack, TOKEN_BREAK),
             returned = stack_disabled(stack, TOKEN_CALL);
    if (broken)
        fprintf(out, " break %08x", broken);
    if (returned)
        fprintf(out, " return %08x", returned);
    fputs(" stack", out);
    for (const Token *token = stack->tokens; token < stack->tokens + stack->depth; token++)
        fprintf(out, " (%s %08x %04x)", types[token->type], token->lanes,
                token->continuation->offset);
    fputs(stack->depth ? "" : " empty", out);
}

/* Under `fair`, each lane may be a path of its own. */
static void write_paths(FILE *out, const RunningWarp *warp, bool joins)
{
    static const char *const states[] = {"ready",   "bsync",      "warpsync",
                                         "barrier", "collective", "group"};
    uint32_t written = 0;
    EACH_PATH (path, warp) {
        uint32_t lanes = path->lanes;
        EACH_PATH (other, warp)
            lanes |= joins && other->node == path->node && other->state == path->state
                         ? other->lanes
                         : 0;
        if (!(lanes & written))
            fprintf(out, " %s %08x@%04x",
                    path->state == PATH_READY && warp_stack(warp) ? "active" : states[path->state],
                    lanes, path->node->offset);
        written |= lanes;
    }
}

void trace_step(RunningWarp *warp, const Node *node, uint32_t lanes)
{
    const ThreadBlock *block = warp->block;
    const uint32_t *grid = block->launch->grid->grid;
    char text[INSN_TEXT_SIZE] = "?", *line = NULL;
    size_t size;
    FILE *out = open_memstream(&line, &size);
    if (!out)
        return;
    if (node->step.insn.form)
        insn_print(block->launch->grid->function->kernel->arch, &node->step.insn, node->offset,
                   text);
    fprintf(out, "%" PRIu64 ".%u %08x %04x %-36s |",
            block->index[0] + grid[0] * (block->index[1] + (uint64_t)grid[1] * block->index[2]),
            warp->first_thread / LANES, lanes, node->offset, text);
    write_paths(out, warp, block->launch->scheduler == &fair_scheduler);
    if (warp_stack(warp))
        write_stack(out, warp_stack(warp));
    fputc('\n', out);
    if (!fclose(out))
        fputs(line, stderr);
    free(line);
}
