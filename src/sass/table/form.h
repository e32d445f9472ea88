/* The vocabulary of the instruction tables. Private to sass/. */
#pragma once

#include "sass/insn.h"

#include <stdatomic.h>

__extension__ typedef unsigned __int128 Word;

/* Instruction sets. A row, a modifier or an operand may be limited to some of them. */
enum {
    SM75 = 1 << 0,
    SM80 = 1 << 1,
    SM86 = 1 << 2,
    SM89 = 1 << 3,
    SM90 = 1 << 4,
    SM100 = 1 << 5,
    SM120 = 1 << 6,
    AMPERE = SM80 | SM86 | SM89, /* and Ada */
    BLACKWELL = SM100 | SM120,
};
#define SINCE(set) (SM120 * 2 - (set))
#define BEFORE(set) ((set)-1)

/* A run of bits, and optionally a second run that holds the higher ones. */
typedef struct {
    uint8_t at, bits, high_at, high_bits;
} Field;

/* Part of the spelling. `names` has one entry a value, separated by '|'; "?" and values past the
   end do not decode. Without `names` any value decodes, and `value` is what gets assembled. */
typedef struct {
    Field field;
    const char *names;
    bool fixed; /* only `value` decodes, and `names` is its one name */
    uint8_t value;
    uint8_t in;       /* the instruction sets that have it; 0 for all */
    bool has_default; /* a spelling without any of its names assembles to `value` */
} Modifier;

/* The sources of an ALU instruction lie where bits 9-11 say. */
typedef enum {
    SLOT_FIXED,
    SLOT_A,
    SLOT_B,
    SLOT_C,
    SLOT_ONLY, /* the one source beside A, in B's place whatever the variant */
} Slot;

/* How a value is printed, and for an ALU source which signs it takes. */
typedef enum {
    TYPE_BITS,
    TYPE_SIGNED,
    TYPE_F32,
    TYPE_F64,
    TYPE_HALVES,
    TYPE_HALF,
    TYPE_NAMED, /* `text` lists names as a Modifier does */
    TYPE_SET,   /* {1,0} */
} ValueType;

enum {
    WRITTEN = 1 << 0,
    OPTIONAL = 1 << 1,       /* not printed, and not needed to assemble, when it is `usual` */
    NEGATES = 1 << 2,        /* an ALU source with a sign bit */
    ABSOLUTE = 1 << 3,       /* and one for its magnitude */
    COMPLEMENT = 1 << 4,     /* negation prints as ~ */
    INVERTED = 1 << 5,       /* the number is stored with its bits flipped */
    SWIZZLES = 1 << 6,       /* an ALU source that picks halves */
    JOINED = 1 << 7,         /* follows the operand before it with no comma */
    RELATIVE = 1 << 8,       /* a code offset that prints as a distance */
    IN_BYTES = 1 << 9,       /* a code offset that counts bytes and not words */
    NEGATES_AS_B = 1 << 10,  /* has no sign bit when the variant moves it to C's place */
    NEXT_UREG = 1 << 11,     /* the descriptor lies one past the uniform register that is encoded */
    IMPLIED = 1 << 12,       /* neither encoded nor printed, and always `usual` */
    SIGN_EXTENDED = 1 << 13, /* an immediate that stands for 64 bits */
    WITH_NEXT = 1 << 15,     /* the second of a pair of uniform registers prints as an operand */
    IN_32_BYTES = 1 << 14,   /* the unit of an address's offset */
};

typedef struct {
    uint8_t kind, slot, type;
    uint16_t flags;
    Field field;  /* register number or value */
    Field offset; /* of an address or constant */
    Field ureg;   /* of an address or constant */
    Field bank;
    uint8_t negate_bit, absolute_bit, descriptor_bit, wide_bit; /* 0 for none */
    uint8_t shown_bit; /* unless 0, the descriptor prints only where this bit is set */
    uint8_t reuse;     /* its bit in Control.reuse */
    Modifier suffix;
    uint8_t width, ureg_width;
    unsigned (*width_of)(Word word); /* overrides `width` */
    uint8_t usual;
    const char *text;           /* opens the operand, as "gdesc[" does */
    const char *before, *after; /* text that stands for fixed bits */
    uint8_t in;
    uint8_t shown_in; /* where an optional one prints even when it is `usual` */
} OperandSpec;

/* Variants of an ALU row, by what stands in place of a register. */
enum {
    V_REGS = 1 << 1,
    V_C_IMMEDIATE = 1 << 2,
    V_C_CONSTANT = 1 << 3,
    V_B_IMMEDIATE = 1 << 4,
    V_B_CONSTANT = 1 << 5,
    V_B_UNIFORM = 1 << 6,
    V_C_UNIFORM = 1 << 7,
};

enum {
    UNIFORM = 1 << 0, /* guarded by a uniform predicate, and its ALU sources are uniform */
    INEXACT = 1 << 1, /* its widths are upper bounds */
    ON_TIME = 1 << 2, /* has a fixed latency even where its pipe is queued */
};

typedef struct Row {
    Op op;
    uint16_t opcode;  /* bits 0-11, and bit 91 above them; with variants, bits 0-8 */
    uint8_t variants; /* 0 for a single encoding */
    Pipe pipe;
    Modifier modifiers[MAX_MODIFIERS + 4];
    OperandSpec operands[MAX_OPERANDS + 3];
    Flow flow;
    uint8_t flags;
    uint8_t in;
    const char *name; /* where it prints under another mnemonic than its op's */
} Row;

typedef struct {
    const Row *rows;
    size_t count;
} Table;

extern const Table base_table, older_table, blackwell_table;

/* One variant of a row, with every operand placed. */
typedef struct Form {
    const Row *row;
    uint16_t opcode;
    uint8_t modifier_count, operand_count;
    bool is_queued;
    const Modifier *modifiers[MAX_MODIFIERS];
    OperandSpec operands[MAX_OPERANDS];
    uint64_t valid[MAX_MODIFIERS]; /* which values of a named modifier decode */
    Word explained;
    const struct Form *same_opcode, *same_op;
} Form;

enum {
    OPCODE_COUNT = 1 << 13,
    MAX_FORMS = 1100,
};

typedef struct FormIndex {
    atomic_bool is_built;
    const Form *by_opcode[OPCODE_COUNT];
    const Form *by_op[OP_COUNT];
    Form forms[MAX_FORMS];
} FormIndex;

/* Fields that every instruction has. */
#define OPCODE_FIELD ((Field){0, 12, 91, 1})
#define HANDLE_BIT 91 /* the opcode's last, where it makes a constant go by a handle */
#define GUARD_FIELD ((Field){12, 4, 0, 0})
#define CONTROL_FIELD ((Field){105, 21, 0, 0})

static inline unsigned field_bits(Field field)
{
    return field.bits + field.high_bits;
}

static inline uint64_t low_bits(uint64_t value, unsigned bits)
{
    return bits < 64 ? value & ((1ULL << bits) - 1) : value;
}

static inline uint64_t field_get(Word word, Field field)
{
    return low_bits((uint64_t)(word >> field.at), field.bits) |
           low_bits((uint64_t)(word >> field.high_at), field.high_bits) << field.bits;
}

static inline Word field_put(Field field, uint64_t value)
{
    return (Word)low_bits(value, field.bits) << field.at |
           (Word)low_bits(value >> field.bits, field.high_bits) << field.high_at;
}

typedef struct {
    const char *text;
    int length;
} Name;

/* Entry `value` of a '|' list; "?" past its end. */
Name name_at(const char *names, unsigned value);

/* What `value` of `modifier` adds to the spelling. */
Name modifier_name(const Modifier *modifier, unsigned value);

/* Expands the rows of the architecture's instruction set, once. */
void index_build(const Arch *arch);
