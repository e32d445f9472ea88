#include "agent/host/unwind.h"

#include "agent/host/place_table.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <libunwind.h>
#include <stdlib.h>

enum {
    MEMO_SLOTS = 1 << 13,
    LONGEST_SEARCH = 16
};

#define UNWINDER_FUNCTIONS(X)                                                                      \
    X(unw_backtrace)                                                                               \
    X(unw_tdep_getcontext)                                                                         \
    X(unw_init_local)                                                                              \
    X(unw_step)                                                                                    \
    X(unw_get_reg)                                                                                 \
    X(unw_get_save_loc)

typedef struct {
#define X(name) __typeof__(name) *(name);
    UNWINDER_FUNCTIONS(X)
#undef X
} Unwinder;

static const Unwinder *_Atomic unwinder;

/* libunwind takes 10 ns a frame where libgcc takes 200. It is kept out of the program's scope,
   since it also defines the functions that throw C++ exceptions. No thread waits for another here,
   because it may be in a library's constructor and hold the loader's lock. */
static bool has_unwinder(void)
{
    Unwinder *found = unwinder ? NULL : malloc(sizeof *found);
    if (found) {
        void *library = dlopen(UNWINDER_LINK, RTLD_NOW | RTLD_LOCAL);
#define X(name) found->name = library ? dlsym(library, QUOTED(name)) : NULL;
        UNWINDER_FUNCTIONS(X)
#undef X
        dlerror(); /* the program must not find ours */
        if (!atomic_compare_exchange_strong(&unwinder, &(const Unwinder *){NULL}, found))
            free(found);
    }
    return unwinder && unwinder->unw_backtrace;
}

typedef struct {
    const uintptr_t *place;
    uintptr_t value;
} Word;

/* The words that unwinding read, in its order. While they hold, it would find the same frames, and
   each shows that the next is still on the stack. */
typedef struct {
    uintptr_t bottom;
    EntryId entry; /* 0 if the words do not tell the whole stack */
    unsigned count;
    Word words[];
} Memo;

/* By the stack's depth. A memo never changes or goes, so that reading takes no lock. */
static const Memo *_Atomic memos[MEMO_SLOTS];

static bool holds(const Memo *memo, uintptr_t bottom)
{
    if (memo->bottom != bottom)
        return false;
    for (const Word *word = memo->words; word < memo->words + memo->count; word++)
        if (*word->place != word->value)
            return false;
    return true;
}

/* Where this stack's memo is or would go; null if those places are taken. */
static const Memo *_Atomic *search(uintptr_t bottom, const Memo **found)
{
    uint64_t key = hash_add(KEY_NATIVE_FRAMES, bottom);
    for (uint64_t i = key; i != key + LONGEST_SEARCH; i++) {
        const Memo *memo = memos[i % MEMO_SLOTS];
        if (!memo || holds(memo, bottom)) {
            *found = memo;
            return &memos[i % MEMO_SLOTS];
        }
    }
    return NULL;
}

static uintptr_t value_of(unw_cursor_t *cursor, int name)
{
    unw_word_t value = 0;
    unwinder->unw_get_reg(cursor, name, &value);
    return value;
}

/* Steps to the caller. False if the way there is no plain return, as after a signal. */
static bool note_frame(unw_cursor_t *cursor, Memo *memo)
{
    unw_save_loc_t saved_base = {UNW_SLT_NONE};
    unwinder->unw_get_save_loc(cursor, UNW_X86_64_RBP, &saved_base);
    uintptr_t base = value_of(cursor, UNW_X86_64_RBP);
    if (unwinder->unw_step(cursor) < 0)
        return false;
    const uintptr_t *way_back = (const uintptr_t *)value_of(cursor, UNW_REG_SP) - 1;
    /* A frame whose size varies is found by its base, which a callee has saved. */
    if (base > memo->bottom && base == (uintptr_t)(way_back - 1)) {
        if (saved_base.type != UNW_SLT_MEMORY)
            return false;
        memo->words[memo->count++] = (Word){(const uintptr_t *)saved_base.u.addr, base};
    }
    if (*way_back != value_of(cursor, UNW_REG_IP))
        return false;
    memo->words[memo->count++] = (Word){way_back, *way_back};
    return true;
}

static void remember(const Memo *_Atomic *slot, unw_context_t *registers, int frames,
                     uintptr_t bottom, EntryId entry)
{
    Memo *memo = malloc(sizeof *memo + 2 * (size_t)frames * sizeof(Word));
    if (!memo)
        return;
    *memo = (Memo){bottom, entry};
    unw_cursor_t cursor;
    bool is_whole = !unwinder->unw_init_local(&cursor, registers);
    for (int i = 1; is_whole && i < frames; i++)
        is_whole = note_frame(&cursor, memo);
    if (!is_whole)
        memo->entry = 0;
    if (!atomic_compare_exchange_strong(slot, &(const Memo *){NULL}, memo))
        free(memo);
}

EntryId unwind_here(int most, StackNamer *name)
{
    uintptr_t bottom = (uintptr_t)__builtin_frame_address(0);
    const Memo *memo = NULL;
    const Memo *_Atomic *slot = search(bottom, &memo);
    if (memo && memo->entry)
        return memo->entry;
    void *returns[MOST_RETURNS];
    int count = has_unwinder() ? unwinder->unw_backtrace(returns, most) : 0;
    EntryId entry = name(returns, count);
    unw_context_t registers;
    if (slot && !memo && count && !unwinder->unw_tdep_getcontext(&registers))
        remember(slot, &registers, count, bottom, entry);
    return entry;
}
