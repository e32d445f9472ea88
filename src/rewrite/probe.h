/* What a tool tells the rewriter. A tool picks sites and writes their checks; it never picks a
   register, a scoreboard or a stall.

   Nearby sites form a group. On the hot path each watched value is folded into one summary, which
   is tested once after the group. If any active lane fails the test, the whole warp goes to a cold
   stub that calls a routine for each of the group's sites in order, with the inputs that it had.

   A group may have a second summary, its *sum*, for values that the tool can fold two at a time.

   Two kinds of group keep no copies of inputs. A tally only sums values up for the routine. And a
   long run of bounded sites is tested ahead, by the few values that they all work on.

   A stub may first make a digest of all that its routines would judge, and skip them if the tool
   knows that digest. This keeps a flood of values that fail the test cheap.

   In a launch that the tool *gauges*, a group with gauged sites always enters its stub. That shows
   the tool their first inputs, and goes on to the routines only if the test has failed.

   In a kernel with a *mood*, each warp decides at its entry how lenient its tests are, and keeps
   that in uniform registers. Any stub ends the leniency.

   A probe with a *gate* watches no value: its stubs run in the blocks that the gate lets in.

   An inline site has no test and no cold code: the tool's code follows its instruction directly.

   A direct site calls no routine. Its stub holds the tool's code, which suits a few instructions
   that run very often. */
#pragma once

#include "record/reach.h"
#include "rewrite/emitter.h"

enum {
    MAX_GROUP_SITES = 48, /* unless it is tested ahead */
    MAX_SITE_INPUTS = 6,
    MAX_INLINE_SCRATCH = 2,
    MOOD_REGISTERS = 3, /* from UR0 on */
    WATCHED_RESULT = MAX_SITE_INPUTS,
    WATCHED_ARRIVAL /* no value: the fold comes before the instruction, and decides by itself */
};

typedef enum {
    EXAMINE_IF_TRIPPED,
    EXAMINE_TALLY,  /* it watches one value, and its group has a summary for each `shape` */
    EXAMINE_APART,  /* if tripped, in a group with only its like */
    EXAMINE_ALONE,  /* if tripped, in a group without other instructions' sites */
    EXAMINE_ALWAYS, /* at a transfer of control, before it */
    EXAMINE_INLINE, /* its instruction's only site, without inputs or a guard */
    EXAMINE_NEVER,  /* it is only listed for the launcher, and may stand out of order */
} Examining;

typedef struct {
    uint32_t index; /* of the instruction, which may have several */
    Operand guard;  /* the lanes that count */
    /* 32-bit values as the instruction sees them: registers, immediates, constants, or predicates
       as 0 and 1. */
    Operand inputs[MAX_SITE_INPUTS];
    uint8_t input_count;
    uint8_t examining;
    /* A mask of the inputs that are as the instruction leaves them. It must be examined alone. */
    uint8_t results;
    uint8_t scratch; /* how many registers an inline site needs, or the gate beside its own */
    uint16_t result; /* the id of a register that the instruction writes, of either file */
    uint8_t watched; /* a mask of the inputs to fold into the summary, and the two bits above */
    /* Masks like `watched`: the values that go into the sum, those of them that may go in pairs,
       and those whose test the mood may ease. */
    uint8_t summed, paired, tolerated;
    bool picks_input; /* its result is one of its inputs, which are all watched */
    bool may_hush;    /* the mood may turn its whole test off, so its group has only its like */
    /* A mask of the inputs that, if they would fail the test, make the site fail it. */
    uint8_t carried;
    /* A mask of inputs, or 0. While they pass the probe's bound, there is nothing to report. */
    uint8_t bounded;
    /* Unless 0, the last two inputs are as the instruction that many places earlier saw them. They
       read as 0 where keeping them would cost too much. */
    uint16_t look_back;
    /* Then they may still read as the first, which is kept on the stack, and 1. */
    bool may_look_far;
    bool is_gauged; /* not for a tally, nor for a bounded site */
    /* It is examined by itself, before its instruction, whose other sites must follow it. */
    bool precedes;
    bool is_direct;      /* only one that precedes */
    uint32_t stands_for; /* unless 0, it reports under the number of the site that many earlier */
    uint32_t number;     /* this and the next are the rewriter's own */
    bool rereads;
    uint32_t blamed; /* the instruction that a report names */
    uint64_t tag;    /* the tool's own */
    uint64_t shape;  /* sites with equal tags and shapes share their routine */
} Site;

typedef VEC(Site) Sites;

/* What a tool makes of one section. */
typedef struct {
    Sites sites;   /* of reachable code, in order of index */
    unsigned gaps; /* the tool's own mask of what it saw and cannot check */
    Reach reach;
    Bytes for_report; /* goes to the launcher as it is */
    bool has_mood;    /* only if can_have_mood() */
} Selection;

bool can_have_mood(const Program *program, const Liveness *liveness);

/* Registers that cold code may use. Each is the first of an aligned pair. */
typedef struct {
    uint8_t inputs[MAX_SITE_INPUTS / 2]; /* the site's inputs, two a pair */
    uint8_t site; /* its number in the kernel, negative in lanes that do not count; then a word for
                     the tool */
    uint8_t result, address, value;
    uint8_t link; /* the rewriter's own */
    uint8_t predicate;
} Frame;

static inline unsigned frame_input(const Frame *frame, unsigned number)
{
    return frame->inputs[number / 2] + number % 2;
}

/* What a routine is written for. */
typedef struct {
    Emitter *e;
    const Frame *frame;
    const void *settings; /* the tool's own */
    uint32_t parameter;   /* the added one's offset in constant bank 0 */
    bool has_digest;      /* its stub may have one */
    Label start;
} Routine;

typedef enum {
    RESULT_LOST,
    RESULT_IN_PLACE,
    RESULT_CARRIED, /* it is an input of a later site */
} ResultState;

/* A site as its stub finds it. */
typedef struct {
    const Site *site;
    const Operand *inputs;
    unsigned input_count;
    ResultState result; /* if it is watched */
} StubSite;

/* A group's test. A summary that holds nothing is RZ. */
typedef struct {
    unsigned predicate, summary, sum;
    bool may_hush;
    uint32_t gauge; /* unless 0, the added parameter: all lanes of a gauged launch fail */
} GroupCheck;

/* What an inline site's code is written for. */
typedef struct {
    Emitter *e;
    const uint8_t *scratch;
    uint32_t parameter;
} Inline;

/* Returns at once unless some lane has the frame's predicate set, whose value is then lost. */
void emit_return_if_none(const Routine *routine);

/* Runs the routine again if some lane has the frame's predicate set, whose value is then lost. The
   tool must see to it that this ends. */
void emit_repeat_if_any(const Routine *routine);

/* Keeps the stub's digest from being remembered in the lanes of the frame's predicate. */
void emit_forget_digest(const Routine *routine);

/* Copies any input of a site into a register. The frame's predicate may be lost. */
void emit_copy_input(const Routine *routine, Operand destination, Operand input);

typedef struct Probe {
    /* The size of the parameter that the kernel gains for the tool's state. */
    uint32_t parameter_size;

    /* Null for a tool with no sites. */
    Selection (*select)(Job *job, const Program *program, const Liveness *liveness,
                        const void *settings);

    /* summary = previous combined with `value`, in the lanes of the site's guard. `value` is the
       input of that number, or WATCHED_RESULT. RZ is the empty summary. */
    void (*emit_fold)(Emitter *e, const Site *site, unsigned number, Operand value,
                      unsigned summary, unsigned previous);

    /* Sets `predicate` in the lanes whose summary calls for a closer look. */
    void (*emit_test)(Emitter *e, unsigned predicate, unsigned summary);

    /* The start of a site's routine. It sets the frame's predicate in the lanes that have something
       to report, and must keep the link. */
    void (*emit_examine)(const Routine *routine, const Site *site, const Insn *insn);

    /* The rest of every routine, which all active lanes run if any has something to report. */
    void (*emit_report)(const Routine *routine);

    void (*emit_inline)(const Inline *at, const Site *site, const Insn *insn);

    /* Like emit_fold() for two values that are `paired`, in all lanes. */
    void (*emit_pair_fold)(Emitter *e, Operand a, Operand b, unsigned sum, unsigned previous);

    /* Unless null, in the place of emit_test(). */
    void (*emit_group_test)(Emitter *e, const GroupCheck *test);

    /* Sets the mood, with only `address`, `value` and the predicate in its frame. */
    void (*emit_mood)(const Routine *routine);
    void (*emit_strict_mood)(Emitter *e);

    /* Like emit_test() for one summary of a tally, or where `before` holds. It may change the
       summary, which the routine of the first site of that shape then gets as its one input. */
    void (*emit_tally_test)(Emitter *e, const Site *site, unsigned predicate, unsigned summary,
                            Operand before);

    /* bound = one that covers three values, which may be bounds or RZ. Only the first may be in the
       register of `bound`. */
    void (*emit_bound)(Emitter *e, unsigned bound, unsigned a, unsigned b, unsigned c);
    void (*emit_bound_test)(Emitter *e, unsigned predicate, unsigned bound);

    /* Whether the site's inputs and result decide all that its routine does. Null for never. */
    bool (*can_digest)(const Site *site);

    /* Leaves the digest in the pair frame->site, and sets the predicate where it is not known. Of
       the frame's other pairs it has only `address` and `value`. `number` is the first site's. */
    void (*emit_recall)(const Routine *routine, uint32_t number, const StubSite *sites,
                        unsigned count);

    /* Makes the digest in frame->site known, in the lanes of the predicate. */
    void (*emit_remember)(const Routine *routine);

    /* Folds a site's first input into the word after frame->site, which starts as 0. It may change
       the pair frame->value, where `input` may lie. */
    void (*emit_gauge)(const Routine *routine, const Site *site, uint32_t number, Operand input,
                       Operand guard);

    /* The routine that gets that word. Of the frame's pairs it lacks the inputs and `result`. */
    void (*emit_gauge_report)(const Routine *routine);

    /* The whole stub of a direct site, whose `inputs` must stay as they are. Of the frame's pairs
       it has only `result`, `address` and `value`. `guard` may be the frame's predicate. */
    void (*emit_direct)(const Routine *routine, const Site *site, uint32_t number,
                        const Operand *inputs, Operand guard);

    /* Unless null, in the place of emit_fold() and emit_test(). It has `own` and the scratch. */
    void (*emit_gate)(const Inline *at, unsigned predicate, unsigned own);

    /* Inline code may change the thread's or block's id that its instruction has read. */
    bool renumbers;

    /* Every warp takes its stubs, so they get more registers and routines rather than spill. */
    bool has_hot_stubs;

    /* The bytes of device memory that a kernel with so many sites needs, and those that all kernels
       of a context share. */
    uint64_t (*state_size)(const void *settings, uint32_t sites);
    uint64_t shared_size;
    bool counts; /* the state reaches the launcher without any event */

    const void *defaults; /* the settings where none are given */
    size_t settings_size; /* it reads only so many bytes of them, which are in the cache's key */
    bool varies_by_run;   /* so its code is not cached */

    /* Unless null, it gives the probe that these settings call for in this one's place. */
    const struct Probe *(*choose)(const void *settings);
} Probe;

/* Takes null for a tool without sites. */
static inline const Probe *probe_choose(const Probe *probe, const void *settings)
{
    static const Probe empty;
    return !probe ? &empty : probe->choose ? probe->choose(settings) : probe;
}
