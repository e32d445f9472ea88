/* The containers in which device code travels. */
#pragma once

#include "base/vec.h"

enum {
    MAX_IMAGE_SIZE = 1 << 30
};

typedef enum {
    CODE_PTX = 1,
    CODE_CUBIN = 2,
    CODE_OTHER
} CodeKind;
typedef enum {
    STORED_PLAIN,
    STORED_ZSTD,
    STORED_LZ4,
    STORED_UNKNOWN
} Storage;

/* One piece of code, still as it is stored. */
typedef struct {
    CodeKind kind;
    Storage storage;
    unsigned sm;          /* 0 for bare PTX */
    bool arch_specific;   /* sm_90a and the like */
    bool family_specific; /* sm_100f and the like */
    Bytes stored;
    size_t plain_size;
    Bytes flags; /* for the compiler of PTX, separated by spaces */
} CodeEntry;

typedef VEC(CodeEntry) CodeEntries;

/* The code in a file: a cubin, a fatbin, or anything with fatbins inside, such as a program or a
   library. Fails on a damaged container. The entries point into `file`. */
CodeEntries code_in_file(Job *job, Bytes file);

/* The code in an image as the driver takes it: a cubin, a fatbin, its wrapper, or PTX text. It has
   no stated size, so the driver must have accepted it first. */
CodeEntries code_in_image(Job *job, const void *image);

typedef struct {
    unsigned sm;
    bool runs_any_cubin; /* as the CPU device does, unless it is told its architecture */
} CodeTarget;

/* The entry that the driver would load: a cubin before PTX, and the closest architecture. Null if
   none runs there. */
const CodeEntry *code_choose(const CodeEntries *entries, CodeTarget target);

/* The plain bytes of `entry`. */
Bytes code_unpack(Job *job, const CodeEntry *entry);

/* Whether the .target line of PTX holds `word`. */
bool code_targets(Bytes ptx, const char *word);

/* In a debug build's PTX, functions stay separate. */
static inline bool code_is_for_debugging(Bytes ptx)
{
    return code_targets(ptx, "debug");
}
