/* One machine instruction: decoded, encoded, assembled and printed from an architecture's table. */
#pragma once

#include "base/job.h"
#include "sass/regset.h"
#include "sass/table/ops.h"

enum {
    OLDEST_SM = 75,
    INSN_SIZE = 16,
    INSN_TEXT_SIZE = 192,
    MAX_OPERANDS = 9,
    MAX_MODIFIERS = 11,
    SCOREBOARDS = 6,
    NO_SCOREBOARD = 7,
    MAX_STALL = 15,
    USER_BANK = 3, /* of __constant__ variables */
};

/* Where an instruction runs, which decides when its result can be used. */
typedef enum {
    PIPE_INT,
    PIPE_FMA,
    PIPE_IMAD,
    PIPE_HALF,
    PIPE_DOUBLE,
    PIPE_MATRIX,
    PIPE_UNIFORM,
    PIPE_UNIFORM_MOVE,
    PIPE_CROSS, /* from the lanes to the warp: votes, R2UR */
    PIPE_BRANCH,
    PIPE_QUEUED, /* reads and writes registers at an unknown time after issue */
    PIPE_COUNT,
} Pipe;

typedef enum {
    FLOW_NEXT,
    FLOW_MEET, /* goes on to the next instruction, where other threads may have run meanwhile */
    FLOW_BRANCH,
    FLOW_INDIRECT_BRANCH,
    FLOW_CALL,
    FLOW_INDIRECT_CALL, /* within the section */
    FLOW_FAR_CALL,      /* out of the section, under the ABI */
    FLOW_RETURN,
    FLOW_FAR_RETURN,
    FLOW_EXIT,
} Flow;

typedef enum {
    OPERAND_NONE,
    OPERAND_REG,
    OPERAND_UREG,
    OPERAND_PRED,
    OPERAND_UPRED,
    OPERAND_PREDS,  /* the predicates picked by the last operand, a mask */
    OPERAND_UPREDS, /* likewise, uniform */
    OPERAND_IMMEDIATE,
    OPERAND_CONSTANT, /* c[bank][reg or ureg + value], or cx[ureg][reg + value] */
    OPERAND_ADDRESS,  /* [reg + ureg + value] */
    OPERAND_TARGET,   /* a code offset in the section */
    OPERAND_BASE,     /* a code offset in the section to which a register is added */
    OPERAND_SPECIAL,
} OperandKind;

typedef struct {
    uint8_t kind;
    uint8_t reg;   /* RZ where an address or constant has none */
    uint8_t width; /* consecutive registers */
    uint8_t ureg;  /* of an address or constant, or URZ */
    uint8_t bank;
    uint8_t suffix; /* a selector such as .H0_H0, by its number in the table */
    bool negated : 1, absolute : 1, written : 1;
    bool descriptor : 1; /* ureg describes the access, or is a bank's handle, and is not added */
    bool shown : 1;      /* a descriptor that would not print otherwise */
    bool wide : 1;       /* reg holds 64 bits of an address that also has a ureg */
    int64_t value;       /* of an f64 immediate, the high word */
} Operand;

typedef struct {
    uint8_t stall;
    bool keep_warp;
    uint8_t write_scoreboard, read_scoreboard;
    uint8_t wait;  /* mask of scoreboards */
    uint8_t reuse; /* mask of operand caches */
} Control;

typedef struct {
    const struct Form *form;
    Op op;
    Pipe pipe;
    Flow flow;
    Control control;
    uint8_t operand_count;
    uint8_t modifiers[MAX_MODIFIERS];
    Operand guard;
    Operand operands[MAX_OPERANDS];
    RegSet uses, defs;
    /* In a program, of a wgmma.fence: the registers of the products that may follow it. */
    const RegSet *handed_over;
    bool inexact; /* uses and defs are supersets */
    /* Only a scoreboard tells when it is done. Outside PIPE_QUEUED that is so on some of the GPUs
       that run the code, and its pipe's latency holds on the others. */
    bool is_queued;
} Insn;

/* Cycles from issue until a result may be read, by producer and consumer. */
typedef struct {
    uint8_t reg[PIPE_COUNT][PIPE_COUNT];
    uint8_t pred[PIPE_COUNT][PIPE_COUNT]; /* a guard reads as PIPE_BRANCH does */
    uint8_t uniform[PIPE_COUNT];
    uint8_t matrix_read;   /* until a matrix instruction's sources may be overwritten */
    uint8_t scoreboard;    /* until a scoreboard that was set can be waited on */
    uint8_t branch;        /* the least stall of a branch */
    uint16_t queued_pipes; /* a mask of those that some GPUs share between schedulers */
} Latencies;

/* Where the driver puts what a kernel asks about its launch, in constant bank 0. */
typedef struct {
    uint16_t block_shape, grid_shape, grid_id, dynamic_shared, multiprocessors;
    uint16_t shared_base, local_base, user_constants; /* generic addresses */
    uint16_t bank_address, parameters_address;        /* likewise, or 0 for none */
    uint16_t workspace; /* of a cooperative grid: the high word of its address, then the low */
    uint16_t stack_top, parameters;
    uint16_t parameter_room; /* unless 0, the bytes there; a kernel with more has them elsewhere */
} BankLayout;

typedef struct Arch {
    unsigned sm;
    unsigned set;                /* its instruction set, as the tables name it */
    bool was_tried;              /* rewritten code has run on such hardware */
    unsigned reserved_registers; /* at the top of a kernel's count */
    unsigned reserved_shared;    /* bytes before a kernel's own, which its sizes include */
    const Latencies *latencies;
    const BankLayout *bank;
    const char *const *special_names; /* 256, null where unnamed */
    struct FormIndex *index;
} Arch;

/* Null for an architecture that has no table. */
const Arch *arch_find(unsigned sm);

/* The same at no cost, but the result cannot decode or assemble. */
const Arch *arch_describe(unsigned sm);

/* Fails unless `sm` has a table. The message starts with `subject`, such as "the GPU is". */
void arch_require(Job *job, unsigned sm, const char *subject);

/* Whether the compiler uses BRA.U.ANY there. */
static inline bool arch_votes_in_branches(const Arch *arch)
{
    return arch->sm >= 90;
}

/* Those that have one, for messages. */
extern const char arch_names[];

/* The most registers a thread can have with as many warps resident as with `registers`. */
unsigned arch_registers_at_same_occupancy(unsigned registers);

/* How many blocks of `threads` threads a multiprocessor's registers hold. */
unsigned arch_resident_blocks(unsigned registers, unsigned threads);

/* A handle stands for `size` bytes of memory at `address`, a multiple of HANDLE_ALIGNMENT, which
   instructions then read as they read a constant bank. */
enum {
    HANDLE_ALIGNMENT = 64
};
uint64_t arch_bank_handle(const Arch *arch, uint64_t address, uint64_t size);
Bytes arch_bank_of_handle(const Arch *arch, uint64_t handle);

/* Decodes the instruction that lies at `offset` in its section. False unless the table explains
   every bit. */
bool insn_decode(const Arch *arch, const uint8_t bytes[INSN_SIZE], uint32_t offset, Insn *insn);

/* Encodes `insn` to lie at `offset`. False if a value does not fit its field. */
bool insn_encode(const Insn *insn, uint32_t offset, uint8_t bytes[INSN_SIZE]);

/* Builds an unguarded instruction from its spelling, such as "FSETP.GEU.AND", and its operands in
   printed order. Optional ones may be left out. False if no form takes them. */
bool insn_assemble(const Arch *arch, const char *spelling, const Operand *operands, size_t count,
                   Insn *insn);

enum {
    MAX_LOWERED = 2
};

/* The same, or where the architecture lacks the instruction, others with its effect that write only
   its destination. Gives how many, or 0. */
size_t insn_lower(const Arch *arch, const char *spelling, const Operand *operands, size_t count,
                  Insn insns[MAX_LOWERED]);

/* Makes `insn` read its constant by the handle in the pair of uniform registers `ureg`. False if
   no form does, as where a uniform register is the index. */
bool insn_read_by_handle(const Arch *arch, Insn *insn, unsigned ureg);

/* Sets the guard and keeps `uses` in step. */
void insn_set_guard(Insn *insn, Operand guard);

/* Prints in the syntax of NVIDIA's disassembler, without the semicolon. */
void insn_print(const Arch *arch, const Insn *insn, uint32_t offset, char text[INSN_TEXT_SIZE]);

/* Prints the mnemonic with its modifiers, as insn_assemble() takes it. */
void insn_spelling(const Insn *insn, char text[INSN_TEXT_SIZE]);

/* Whether the spelling holds `modifier`, such as "FTZ". */
bool insn_has(const Insn *insn, const char *modifier);

/* The index of the first of `names`, which end with null, that the spelling holds; else their
 * count. */
static inline uint32_t modifier_index(const Insn *insn, const char *const *names)
{
    uint32_t index = 0;
    while (names[index] && !insn_has(insn, names[index]))
        index++;
    return index;
}

#define WHICH(insn, ...) modifier_index(insn, (const char *const[]){__VA_ARGS__, NULL})

/* The first operand of `kind`, or null. */
const Operand *insn_operand(const Insn *insn, OperandKind kind);

/* The address by which each thread reaches global memory, or may. Null for other instructions. */
static inline const Operand *insn_global_address(const Insn *insn)
{
    switch (insn->op) {
    case OP_LDGSTS: /* its first address is in shared memory */
        return &insn->operands[1];
    case OP_LD:
    case OP_LDG:
    case OP_ST:
    case OP_STG:
    case OP_ATOM:
    case OP_ATOMG:
    case OP_REDG:
        return insn_operand(insn, OPERAND_ADDRESS);
    default:
        return NULL;
    }
}

static inline bool is_group_product(const Insn *insn)
{
    return insn->op == OP_HGMMA || insn->op == OP_QGMMA || insn->op == OP_IGMMA;
}

/* wgmma.fence */
static inline bool is_group_arrival(const Insn *insn)
{
    return insn->op == OP_WARPGROUP && insn_has(insn, "ARRIVE");
}

/* The last product before a wgmma.commit_group names the scoreboard that counts groups. */
static inline bool closes_group(const Insn *insn)
{
    return is_group_product(insn) && insn->operands[insn->operand_count - 1].value != NO_SCOREBOARD;
}

/* Whether a transfer of control may also fall through. */
bool insn_is_conditional(const Insn *insn);

/* Whether a loop around `insn` could be waiting for another block or for the host. */
bool insn_can_poll(const Insn *insn);

/* The thread's x, y and z, then the block's. */
enum {
    FIRST_BLOCK_ID = 3,
    ID_COUNT = 6,
    NO_ID = ID_COUNT
};

/* Which of them `insn` reads into a register, or NO_ID. */
unsigned insn_id_read(const Insn *insn);

/* The operand that `insn` copies into a register, however the move is spelt, or null. */
const Operand *insn_moved_value(const Insn *insn);

/* The 32 bits that `insn` moves into register `id`, if they are an immediate. */
bool insn_moved_immediate(const Insn *insn, unsigned id, Operand *immediate);

/* FADD2, FMUL2 and FFMA2 work on pairs of f32. Gives the plain instruction that does one half. */
bool insn_is_packed(const Insn *insn);
Insn insn_half(const Arch *arch, const Insn *insn, unsigned half);

/* Whether it reads the constant that says where a thread's stack begins. */
bool insn_reads_stack_top(const Arch *arch, const Insn *insn);

/* Whether it reads a __constant__ variable at an index in a uniform register. */
bool insn_reads_user_bank_by_ureg(const Insn *insn);

/* The lanes that a WARPSYNC names, or null for all of them. */
const Operand *insn_named_lanes(const Insn *insn);

/* Whether `insn` reads its own address, to which the program adds distances in its old code. */
bool insn_reads_own_address(const Insn *insn);

/* Writes a relocated 32-bit value over the immediate of an encoded instruction. */
void insn_patch_immediate(uint8_t bytes[INSN_SIZE], uint32_t value);

/* The same for the address in a call that names its callee. False if `bytes` are no such call. */
bool insn_patch_callee(const Arch *arch, uint8_t bytes[INSN_SIZE], uint64_t address);
uint64_t insn_named_callee(const Insn *insn);

/* Adds the registers that `operand` names. */
void operand_collect(const Operand *operand, RegSet *set);

/* Prints a register's name from its id in a RegSet. */
const char *register_name(unsigned id, char text[16]);

static inline bool operand_is_zero(const Operand *operand)
{
    return operand->kind == OPERAND_REG && operand->reg == RZ;
}

static inline bool is_true(Operand predicate)
{
    return predicate.reg == PT && !predicate.negated;
}

static inline bool same_predicate(Operand a, Operand b)
{
    return a.kind == b.kind && a.reg == b.reg && a.negated == b.negated;
}

/* Whether every register in `defs` is written in every active lane. */
static inline bool insn_always_writes(const Insn *insn)
{
    return is_true(insn->guard) && !insn->inexact;
}
