/* Writes instructions, and gives inserted ones the stalls and scoreboards that they need. */
#pragma once

#include "sass/inflight.h"
#include "sass/table/operands.h"
#include "sass/timeline.h"

/* Hot code, then cold stubs, then the routines that stubs call. */
typedef enum {
    STREAM_HOT,
    STREAM_STUBS,
    STREAM_ROUTINES,
    STREAM_COUNT
} Stream;

/* Labels below the program's instruction count are those of its instructions. */
typedef uint32_t Label;

typedef struct {
    Stream stream;
    uint32_t index;
} Position;

typedef struct {
    Position position;
    Label label;
    OperandKind kind; /* the operand that gets the label's offset */
} Fixup;

typedef struct {
    Job *job;
    const Program *program;
    Buffer streams[STREAM_COUNT];
    VEC(Position) labels;
    VEC(Fixup) fixups;
    uint32_t hot_start;
    uint8_t scoreboard; /* the one that inserted instructions set */
    RegSet written;     /* by inserted instructions */
} Assembly;

/* A place in one stream, and what is pending there. */
typedef struct {
    Assembly *assembly;
    Stream stream;
    Timeline timeline;
    InFlight flight;
    const Insn *displaced; /* the program's instruction whose inputs may be read next, or null */
    bool own_in_flight;
    RegSet own_busy;  /* what those inserted instructions read or write */
    bool can_stretch; /* no jump lands after `last`, so its stall may grow */
    Insn last;
} Emitter;

/* For tools: one instruction, spelt as it prints, in all active lanes or under a guard. */
#define EMIT(e, spelling, ...) EMIT_IF(e, pred(PT), spelling, __VA_ARGS__)
#define EMIT_IF(e, guard, spelling, ...)                                                           \
    emit_spelled(e, guard, spelling, (const Operand[]){__VA_ARGS__},                               \
                 sizeof((const Operand[]){__VA_ARGS__}) / sizeof(Operand))

void emit_spelled(Emitter *e, Operand guard, const char *spelling, const Operand *operands,
                  size_t count);

typedef enum {
    FENCE_NONE,
    FENCE_BLOCK,
    FENCE_DEVICE,
    FENCE_SYSTEM
} FenceScope;

/* What the compiler makes of __threadfence() and its kin, in all active lanes. */
void emit_fence(Emitter *e, FenceScope scope);

/* The rest is the rewriter's own. */

void assembly_start(Assembly *assembly, Job *job, const Program *program, uint8_t scoreboard);
Label assembly_label(Assembly *assembly);

/* The offset that `position` has in the finished section. */
uint32_t assembly_offset(const Assembly *assembly, Position position);

/* Where the jumps to each instruction's label begin. They come after the streams where that can be,
   since a short kernel feels a jump at its entry, and else at the old offsets themselves. */
uint32_t assembly_old_offsets(const Assembly *assembly);

Bytes assembly_finish(Assembly *assembly);

/* Starts where nothing is pending. */
void emitter_start(Emitter *e, Assembly *assembly, Stream stream);

/* Goes on in another stream from the jump that `from` has just made. */
void emitter_fork(Emitter *e, const Emitter *from, Stream stream);

void emit_label(Emitter *e, Label label);

/* Copies one of the program's instructions and gives its position. */
Position emit_original(Emitter *e, const Insn *insn, bool keep_reuse);

/* Lets `cycles` pass. */
void emit_pause(Emitter *e, unsigned cycles);

/* Waits for the marked accesses to `registers` that are in flight. */
void emit_await(Emitter *e, const RegSet *registers);

/* Where nothing is known of what went before: waits for all that can be waited for. */
void emit_await_all(Emitter *e);

/* A NOP that may later become a jump. */
Position emit_placeholder(Emitter *e);

/* Lets every inserted instruction complete, and with `everything` all fixed latencies. */
void emit_drain(Emitter *e, bool everything);

/* At the entry of a kernel without a stack, loads the spare stack pointer. Spills then go by it. */
void emit_stack_setup(Emitter *e);

/* Transfers of control. `guard` must be the same in all active lanes. */
void emit_branch(Emitter *e, Operand guard, Label label);
void emit_call(Emitter *e, Label label);
void emit_return(Emitter *e, Operand guard, unsigned link);

/* All active lanes jump if `guard` holds in any. Its value is then lost. */
void emit_branch_if_any(Emitter *e, Operand guard, Label label);

/* Loads the offset of `label`, as the low half of a return address. */
void emit_label_offset(Emitter *e, unsigned destination, Label label);
