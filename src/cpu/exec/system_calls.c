/* The functions that a driver supplies to kernels: printf, assert, malloc and free. */
#include "cpu/exec/machine.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_ARGUMENT = 4,
    LONGEST_STRING = 4096,
    LARGEST_ALLOCATION = 1 << 23
};

typedef struct {
    RunningWarp *warp;
    const Step *step;
    unsigned lane;
} Caller;

static uint64_t argument(const Caller *caller, unsigned word)
{
    const Lanes *low = &caller->warp->warp.regs[FIRST_ARGUMENT + word];
    return low[0].lane[caller->lane] | (uint64_t)low[1].lane[caller->lane] << 32;
}

static uint64_t read_value(const Caller *caller, uint64_t address, unsigned size)
{
    return load_le(generic_pointer(caller->warp, caller->step, caller->lane, address, size), size);
}

static char *read_string(const Caller *caller, uint64_t address, char text[LONGEST_STRING])
{
    size_t length = 0;
    while (address && length + 1 < LONGEST_STRING &&
           (text[length] = (char)read_value(caller, address + length, 1)))
        length++;
    text[length] = 0;
    return text;
}

static uint64_t next_value(const Caller *caller, uint64_t *values, unsigned size)
{
    *values = align_up(*values, size) + size;
    return read_value(caller, *values - size, size);
}

/* Prints the conversion at `at`, with only what is known to be safe passed on to the C library. */
static const char *print_conversion(const Caller *caller, const char *at, uint64_t *values)
{
    size_t shape = strspn(at + 1, "-+ #0123456789.*"), lengths = strspn(at + 1 + shape, "hlzjt");
    const char *kind = at + 1 + shape + lengths;
    char format[128] = "%", text[LONGEST_STRING];
    if (!*kind || shape > 8 || !strchr("diouxXcspeEfFgGaA", *kind)) {
        putchar('%');
        return at + 1 + (at[1] == '%');
    }
    for (size_t i = 1; i <= shape; i++) {
        if (at[i] == '*')
            snprintf(strchr(format, 0), 12, "%d", (int)next_value(caller, values, 4));
        else
            *strchr(format, 0) = at[i];
    }
    bool is_wide = (lengths && kind[-1] != 'h') || !strchr("diouxXc", *kind);
    uint64_t value = next_value(caller, values, is_wide ? 8 : 4);
    bool is_long = is_wide && strchr("diouxX", *kind);
    snprintf(strchr(format, 0), 4, "%s%c",
             is_long                                                 ? "ll"
             : lengths && kind[-1] == 'h' && strchr("diouxX", *kind) ? "h"
                                                                     : "",
             *kind);
    double real;
    memcpy(&real, &value, sizeof real);
    if (*kind == 's')
        printf(format, value ? read_string(caller, value, text) : "(null)");
    else if (strchr("eEfFgGaA", *kind))
        printf(format, real);
    else if (is_long || *kind == 'p')
        printf(format, value);
    else
        printf(format, (int)value);
    return kind + 1;
}

static uint64_t device_printf(const Caller *caller)
{
    char format[LONGEST_STRING];
    uint64_t values = argument(caller, 2), count = 0;
    for (const char *at = read_string(caller, argument(caller, 0), format); *at;) {
        size_t plain = strcspn(at, "%");
        fwrite(at, 1, plain, stdout);
        at += plain;
        count += *at && at[1] != '%';
        if (*at)
            at = print_conversion(caller, at, &values);
    }
    return count;
}

static uint64_t device_assert(const Caller *caller)
{
    char condition[LONGEST_STRING], file[LONGEST_STRING];
    raise_fault(caller->warp, caller->step, caller->lane, FAULT_ASSERT,
                "%s:%u: assertion `%s` failed", read_string(caller, argument(caller, 2), file),
                (unsigned)argument(caller, 4), read_string(caller, argument(caller, 0), condition));
}

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static void *heap_blocks;

static int by_address(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static uint64_t device_malloc(const Caller *caller)
{
    uint64_t size = MAX(argument(caller, 0), 1);
    void *block = size <= LARGEST_ALLOCATION ? malloc(size) : NULL;
    pthread_mutex_lock(&heap_lock);
    bool added = block && tsearch(block, &heap_blocks, by_address) &&
                 memory_add((Region){(uint64_t)block, size});
    if (!added && block)
        tdelete(block, &heap_blocks, by_address);
    pthread_mutex_unlock(&heap_lock);
    if (!added)
        free(block);
    return added ? (uint64_t)block : 0;
}

/* Other blocks may still know the region, so its memory is never given back to the host. */
static uint64_t device_free(const Caller *caller)
{
    void *block = (void *)argument(caller, 0);
    pthread_mutex_lock(&heap_lock);
    bool known = tfind(block, &heap_blocks, by_address) && memory_find((uint64_t)block).size;
    if (known)
        memory_remove((uint64_t)block);
    pthread_mutex_unlock(&heap_lock);
    if (block && !known)
        raise_fault(caller->warp, caller->step, caller->lane, FAULT_ADDRESS,
                    "free() of %p, which malloc() did not give", block);
    return 0;
}

static const struct {
    const char *name;
    uint64_t (*run)(const Caller *caller);
} functions[] = {{"vprintf", device_printf},
                 {"__assertfail", device_assert},
                 {"malloc", device_malloc},
                 {"free", device_free}};

/* An unknown function gets an address too, and faults only if it is called. */
uint64_t system_call_address(const char *name)
{
    size_t number = 0;
    while (number < COUNT(functions) && strcmp(functions[number].name, name) != 0)
        number++;
    return (uint64_t)SYSTEM_CALLS << 32 | number;
}

void system_call(RunningWarp *warp, const Step *step, uint32_t mask, uint64_t address)
{
    bool is_sandbox = warp->block->launch->is_sandbox;
    if (is_sandbox && address == system_call_address("vprintf"))
        return;
    EACH_ACTIVE (lane, mask) {
        if ((uint32_t)address >= COUNT(functions) || is_sandbox)
            raise_fault(warp, step, lane, FAULT_UNSUPPORTED,
                        "the CPU device lacks this function of the driver; use --device gpu");
        uint64_t result = functions[(uint32_t)address].run(&(Caller){warp, step, lane});
        warp->warp.regs[FIRST_ARGUMENT].lane[lane] = (uint32_t)result;
        warp->warp.regs[FIRST_ARGUMENT + 1].lane[lane] = (uint32_t)(result >> 32);
    }
}
