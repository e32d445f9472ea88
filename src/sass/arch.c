/* The architectures: their instruction sets, latencies and constant banks. */
#include "sass/table/form.h"

/* clang-format off */
static const char *const special_names[256] = {
    [0x00] = "SR_LANEID", [0x02] = "SR_VIRTCFG", [0x03] = "SR_VIRTID", [0x20] = "SR_TID",
    [0x21] = "SR_TID.X", [0x22] = "SR_TID.Y", [0x23] = "SR_TID.Z",
    [0x25] = "SR_CTAID.X", [0x26] = "SR_CTAID.Y", [0x27] = "SR_CTAID.Z", [0x28] = "SR_NTID",
    [0x2f] = "SR_SWINHI", [0x32] = "SR_SMEMSZ", [0x37] = "SR_LMEMHIOFF",
    [0x38] = "SR_EQMASK", [0x39] = "SR_LTMASK", [0x3a] = "SR_LEMASK", [0x3b] = "SR_GTMASK", [0x3c] = "SR_GEMASK",
    [0x43] = "SR_VIRTUALSMID", [0x50] = "SR_CLOCKLO", [0x51] = "SR_CLOCKHI",
    [0x52] = "SR_GLOBALTIMERLO", [0x53] = "SR_GLOBALTIMERHI",
    [0x88] = "SR_CgaCtaId", [0x89] = "SR_GpcLocalCgaId", [0x8a] = "SR_CgaSize", [0xff] = "SRZ",
};

/* Upper bounds. A queued instruction's results are tracked by scoreboards instead. */
static const Latencies hopper = {
    /*                   INT FMA IMAD HALF DBL MMA UNI UMOV CROSS BRA QUEUED */
    .reg = {
        [PIPE_INT]    = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_FMA]    = {  5,  4,  4,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_IMAD]   = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_HALF]   = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_DOUBLE] = { 10, 10, 10, 10, 10, 11, 11, 11, 11, 11, 11},
        [PIPE_MATRIX] = { 28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28},
        [PIPE_CROSS]  = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
    },
    .pred = {
        [PIPE_INT]    = {  5,  5,  5, 13, 13, 13, 13, 13, 13, 13, 13},
        [PIPE_IMAD]   = {  5,  5,  5, 13, 13, 13, 13, 13, 13, 13, 13},
        [PIPE_HALF]   = {  6,  6,  6, 13, 13, 13, 13, 13, 13, 13, 13},
        [PIPE_DOUBLE] = { 14, 14, 14, 14, 14, 14, 14, 14, 14, 14, 14},
        [PIPE_CROSS]  = { 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13},
    },
    .uniform = {[PIPE_UNIFORM] = 12, [PIPE_UNIFORM_MOVE] = 5, [PIPE_CROSS] = 15},
    .matrix_read = 8,
    .scoreboard = 2,
    .branch = 5,
};

/* No hardware has confirmed these, so each lies above what the compiler leaves on any of the other
   architectures. */
#define CAUTIOUS \
    .reg = { \
        [PIPE_INT]    = {  8,  8,  8,  8,  8,  9,  9,  9,  9,  9,  9}, \
        [PIPE_FMA]    = {  7,  6,  7,  8,  8,  9,  9,  9,  9,  9,  9}, \
        [PIPE_IMAD]   = {  8,  8,  8,  8,  8,  9,  9,  9,  9,  9,  9}, \
        [PIPE_HALF]   = {  8,  8,  8,  8,  8,  9,  9,  9,  9,  9,  9}, \
        [PIPE_DOUBLE] = { 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15}, \
        [PIPE_MATRIX] = { 38, 38, 38, 38, 38, 38, 38, 38, 38, 38, 38}, \
        [PIPE_CROSS]  = {  8,  8,  8,  8,  8,  9,  9,  9,  9,  9,  9}, \
    }, \
    .pred = { \
        [PIPE_INT]    = {  7,  7,  7, 15, 15, 15, 15, 15, 15, 15, 15}, \
        [PIPE_IMAD]   = {  7,  7,  7, 15, 15, 15, 15, 15, 15, 15, 15}, \
        [PIPE_HALF]   = {  9,  9,  9, 15, 15, 15, 15, 15, 15, 15, 15}, \
        [PIPE_DOUBLE] = { 17, 17, 17, 17, 17, 17, 17, 17, 17, 17, 17}, \
        [PIPE_CROSS]  = { 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15}, \
    }, \
    .uniform = {[PIPE_UNIFORM] = 15, [PIPE_UNIFORM_MOVE] = 9, [PIPE_CROSS] = 17}, \
    .matrix_read = 16, \
    .scoreboard = 2, \
    .branch = 6
/* clang-format on */

/* The queued pipes are those on which the compiler sets scoreboards. */
static const Latencies turing = {CAUTIOUS, .queued_pipes = 1 << PIPE_HALF | 1 << PIPE_DOUBLE |
                                                           1 << PIPE_MATRIX};
static const Latencies ampere = {CAUTIOUS, .queued_pipes = 1 << PIPE_DOUBLE | 1 << PIPE_MATRIX};
static const Latencies slow_doubles = {CAUTIOUS, .queued_pipes = 1 << PIPE_DOUBLE};
static const Latencies fast_doubles = {CAUTIOUS};

static const BankLayout older_bank = {
    .block_shape = 0x0,
    .grid_shape = 0xc,
    .shared_base = 0x18,
    .local_base = 0x20,
    .stack_top = 0x28,
    .dynamic_shared = 0x2c,
    .grid_id = 0x30,
    .bank_address = 0x40,
    .user_constants = 0x50,
    .workspace = 0x8c,
    .multiprocessors = 0x10c,
    .parameters = 0x160,
    .parameter_room = 0x1100,
};
static const BankLayout hopper_bank = {
    .block_shape = 0x0,
    .grid_shape = 0xc,
    .shared_base = 0x18,
    .local_base = 0x20,
    .stack_top = 0x28,
    .dynamic_shared = 0x2c,
    .grid_id = 0x30,
    .workspace = 0x44,
    .bank_address = 0xc0,
    .user_constants = 0xd0,
    .multiprocessors = 0x10c,
    .parameters_address = 0x198,
    .parameters = 0x210,
};
static const BankLayout blackwell_bank = {
    .user_constants = 0x120,
    .grid_id = 0x140,
    .workspace = 0x254,
    .dynamic_shared = 0x2ac,
    .multiprocessors = 0x2d0,
    .shared_base = 0x2f0,
    .local_base = 0x2f8,
    .parameters_address = 0x348,
    .block_shape = 0x360,
    .grid_shape = 0x370,
    .stack_top = 0x37c,
    .parameters = 0x380,
};

#define ARCH(number, its_set, its_latencies, its_bank, ...)                                        \
    {                                                                                              \
        .sm = (number), .set = (its_set), .latencies = &(its_latencies), .bank = &(its_bank),      \
        .reserved_registers = 2, .special_names = special_names, .index = &(FormIndex){0},         \
        __VA_ARGS__                                                                                \
    }

static const Arch architectures[] = {
    ARCH(75, SM75, turing, older_bank),
    ARCH(80, SM80, ampere, older_bank),
    ARCH(86, SM86, ampere, older_bank),
    ARCH(89, SM89, slow_doubles, older_bank),
    ARCH(90, SM90, hopper, hopper_bank, .reserved_shared = 1024, .was_tried = true),
    ARCH(100, SM100, fast_doubles, blackwell_bank, .reserved_shared = 1024),
    ARCH(103, SM100, slow_doubles, blackwell_bank, .reserved_shared = 1024),
    ARCH(120, SM120, slow_doubles, blackwell_bank, .reserved_shared = 1024),
    ARCH(121, SM120, slow_doubles, blackwell_bank, .reserved_shared = 1024),
};

const char arch_names[] = "sm_75, sm_80, sm_86, sm_89, sm_90, sm_100, sm_103, sm_120 and sm_121";

const Arch *arch_describe(unsigned sm)
{
    for (size_t i = 0; i < COUNT(architectures); i++)
        if (architectures[i].sm == sm)
            return &architectures[i];
    return NULL;
}

const Arch *arch_find(unsigned sm)
{
    const Arch *arch = arch_describe(sm);
    if (arch)
        index_build(arch);
    return arch;
}

void arch_require(Job *job, unsigned sm, const char *subject)
{
    if (!arch_describe(sm))
        fail(job, REASON_ARCHITECTURE, "%s sm_%u, %s; warpsan supports %s", subject, sm,
             sm < OLDEST_SM ? "which is too old" : "which has no instruction table", arch_names);
}

/* Each of a multiprocessor's four schedulers has 512 registers a lane, given out in eights. */
static unsigned warps_per_scheduler(unsigned registers)
{
    return 512 / (unsigned)align_up(MAX(registers, 32), 8);
}

unsigned arch_registers_at_same_occupancy(unsigned registers)
{
    return MIN(512 / warps_per_scheduler(MIN(registers, 255)) / 8 * 8, 255);
}

unsigned arch_resident_blocks(unsigned registers, unsigned threads)
{
    return 4 * warps_per_scheduler(registers) / MAX((threads + 31) / 32, 1);
}

/* A handle has the address in its low bits, and above them the size in units of 16 bytes. */
typedef struct {
    unsigned address_bits, address_unit;
} HandleLayout;

static HandleLayout handle_layout(const Arch *arch)
{
    return arch->set & SINCE(SM90) ? (HandleLayout){51, 64} : (HandleLayout){45, 16};
}

uint64_t arch_bank_handle(const Arch *arch, uint64_t address, uint64_t size)
{
    HandleLayout layout = handle_layout(arch);
    return address / layout.address_unit | align_up(size, HANDLE_ALIGNMENT) / 16
                                               << layout.address_bits;
}

Bytes arch_bank_of_handle(const Arch *arch, uint64_t handle)
{
    HandleLayout layout = handle_layout(arch);
    return (Bytes){(const uint8_t *)(low_bits(handle, layout.address_bits) * layout.address_unit),
                   (handle >> layout.address_bits) * 16};
}
