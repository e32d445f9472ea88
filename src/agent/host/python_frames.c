#include "agent/host/python_frames.h"

#include "agent/host/place_table.h"

#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FRAMES = 256,
    FIRST_VERSION = 9,
    REFERENCE_TAGS = 3, /* low bits of a frame's references, since 3.14 */
    CO_OPTIMIZED = 1,   /* the code is a function's */
    ROLES_KNOWN = 1 << 30
};

/* Offsets in CPython's structures, which are fixed within a minor version. */
typedef struct {
    /* In PyThreadState, and then in the _PyCFrame that it points to; -1 where there is none. */
    int16_t top, top_in_cframe;
    int16_t previous, code, instruction, locals; /* in a frame */
    int16_t flags, file, name, line_table;       /* in a code object */
    /* Where the instructions start in a code object. Without that a frame holds an index, and
       index_unit is its size in bytes. */
    int16_t instructions, index_unit;
} Layout;

static const Layout layouts[] = {
    {24, -1, 24, 32, 104, 360, 36, 104, 112, 120, 0, 1}, /* 3.9 */
    {24, -1, 24, 32, 96, 352, 36, 104, 112, 120, 0, 2},  /* 3.10 */
    {56, 8, 48, 32, 56, 72, 48, 112, 120, 136, 184},     /* 3.11 */
    {56, 0, 8, 0, 56, 72, 48, 112, 120, 136, 192},       /* 3.12 */
    {72, -1, 8, 0, 56, 72, 48, 112, 120, 136, 200},      /* 3.13 */
    {72, -1, 8, 0, 56, 80, 48, 112, 120, 136, 208},      /* 3.14 */
};

static const Layout *layout;
static const PyObject *_Atomic module_call;

typedef struct {
    const PyObject *code;
    int offset;
} Position;

static void choose_layout(void)
{
    const char *version = Py_GetVersion();
    size_t index = strtoul(version + 2, NULL, 10) - FIRST_VERSION;
    if (!strncmp(version, "3.", 2) && index < COUNT(layouts))
        layout = &layouts[index];
}

static void *field(const void *structure, int offset)
{
    return (void *)(*(const uintptr_t *)((const char *)structure + offset));
}

static int number(const void *structure, int offset)
{
    return *(const int *)((const char *)structure + offset);
}

static PyObject *reference(const void *frame, int offset)
{
    return (PyObject *)((uintptr_t)field(frame, offset) & ~(uintptr_t)REFERENCE_TAGS);
}

static const void *top_frame(void)
{
    static pthread_once_t chosen = PTHREAD_ONCE_INIT;
    if (!Py_IsInitialized || !Py_IsInitialized())
        return NULL;
    pthread_once(&chosen, choose_layout);
    const void *thread = layout ? PyGILState_GetThisThreadState() : NULL;
    const void *top = thread ? field(thread, layout->top) : NULL;
    return top && layout->top_in_cframe >= 0 ? field(top, layout->top_in_cframe) : top;
}

static int offset_in_code(const void *frame, const PyObject *code)
{
    if (!layout->instructions)
        return number(frame, layout->instruction) * layout->index_unit;
    return (int)((const char *)field(frame, layout->instruction) - (const char *)code -
                 layout->instructions);
}

/* As UTF-8, cut to fit. Python's own conversion allocates, and so needs the GIL. */
static void copy_text(const PyObject *text, char *out, size_t size)
{
    const char *last = out + size - 5;
    for (ssize_t i = 0, length = PyUnicode_GetLength(text); i < length && out < last; i++) {
        uint32_t point = PyUnicode_ReadChar(text, i);
        bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff); /* surrogateescape */
        int rest = is_byte ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        *out++ = (char)(is_byte ? point : 0xff80U >> rest | point >> 6 * rest);
        while (rest--)
            *out++ = (char)(0x80 | (point >> 6 * rest & 0x3f));
    }
    *out = 0;
}

/* Freed code leaves its address to other code, so its parts count too. */
static uint64_t mix_position(uint64_t key, Position at)
{
    const PyObject *file = field(at.code, layout->file), *name = field(at.code, layout->name);
    key = hash_add(key, (uintptr_t)at.code ^ (uint64_t)at.offset << 44);
    return hash_add(key, (uintptr_t)file ^ (uintptr_t)name << 9 ^
                             (uintptr_t)field(at.code, layout->line_table) << 18);
}

/* A notebook's cells and the code of exec() come and go at the same addresses. Only their names and
   first lines tell them apart. */
static uint64_t mix_top_level(uint64_t key, const PyObject *code)
{
    enum {
        TELLING_LENGTH = 24,
        BYTES_SIZE = 16, /* offsets in a bytes object */
        BYTES_DATA = 32
    };
    const PyObject *file = field(code, layout->file);
    ssize_t length = PyUnicode_GetLength(file);
    uint64_t sum = 0;
    for (ssize_t i = MAX(length - TELLING_LENGTH, 0); i < length; i++)
        sum = sum * 131 + PyUnicode_ReadChar(file, i);
    const uint8_t *table = field(code, layout->line_table);
    for (size_t i = 0; i < MIN((size_t)field(table, BYTES_SIZE), TELLING_LENGTH); i++)
        sum = sum * 131 + table[BYTES_DATA + i];
    return hash_add(key, sum);
}

static unsigned roles_of(const char *file, const char *function)
{
    static const struct {
        const char *file, *function;
        unsigned roles;
    } known[] = {
        {"*/torch/nn/modules/module.py", "*_call_impl", IN_MODULE},
        {"*/torch/autograd/__init__.py", "backward", IN_BACKWARD},
        {"*/torch/autograd/__init__.py", "grad", IN_BACKWARD},
        {"*/torch/optim/optimizer.py", "*wrapper*", IN_OPTIMIZER},
        {"*grad_scaler.py", "unscale_", IN_SCALER},
        {"*grad_scaler.py", "step", IN_SCALER | IN_SCALER_STEP},
        {"*grad_scaler.py", "update", IN_SCALER | IN_SCALER_STEP},
    };
    for (size_t i = 0; i < COUNT(known); i++)
        if (!fnmatch(known[i].function, function, 0) && !fnmatch(known[i].file, file, 0))
            return known[i].roles;
    return 0;
}

/* Gives the roles above the entry's id. Without `entry` they are still worked out. */
static uint64_t write_frames(const Position *positions, size_t count, PythonFramesEntry *entry)
{
    unsigned roles = ROLES_KNOWN, hidden = 0;
    for (const Position *at = positions; at < positions + count; at++) {
        char file[PATH_MAX], function[256];
        copy_text(field(at->code, layout->file), file, sizeof file);
        copy_text(field(at->code, layout->name), function, sizeof function);
        roles |= roles_of(file, function) & ~hidden;
        /* What an optimizer or a scaler calls back is the model's work and not theirs. */
        if (strstr(function, "closure") || roles & (IN_MODULE | IN_BACKWARD))
            hidden = IN_OPTIMIZER | IN_SCALER | IN_SCALER_STEP;
        int line = PyCode_Addr2Line(at->code, at->offset);
        if (entry && line > 0 && strcmp(file, "<shim>") != 0) /* the interpreter's own frames */
            entry->frames[entry->count++] = (PythonFrame){place_text(file), place_text(function),
                                                          (uint32_t)line, (uint32_t)at->offset};
    }
    return (uint64_t)roles << 32 | (entry ? place_publish(&entry->entry, ENTRY_PYTHON_FRAMES) : 0);
}

void python_stack(PythonStack *stack)
{
    Position positions[MOST_FRAMES];
    size_t count = 0;
    uint64_t key = KEY_PYTHON_FRAMES;
    stack->frames = stack->roles = stack->module_count = 0;
    for (const void *frame = top_frame(); frame && count < MOST_FRAMES;
         frame = field(frame, layout->previous)) {
        const PyObject *code = reference(frame, layout->code);
        /* This also turns away builds with a larger object header, such as free-threaded ones. */
        if (!code || code->type != PyCode_Type)
            continue;
        positions[count] = (Position){code, offset_in_code(frame, code)};
        key = mix_position(key, positions[count++]);
        if (!(number(code, layout->flags) & CO_OPTIMIZED))
            key = mix_top_level(key, code);
        if (code == module_call) {
            stack->module_count -= stack->module_count == MOST_MODULES; /* keeps the outermost */
            stack->modules[stack->module_count++] = reference(frame, layout->locals);
        }
    }
    if (!count)
        return;
    _Atomic uint64_t *slot = place_slot(key);
    uint64_t known = slot ? *slot : write_frames(positions, count, NULL);
    if (slot && !known)
        *slot = known =
            write_frames(positions, count,
                         place_append(sizeof(PythonFramesEntry) + count * sizeof(PythonFrame)));
    stack->frames = (EntryId)known;
    stack->roles = (unsigned)(known >> 32) & ~ROLES_KNOWN;
}

void python_set_module_call(const PyObject *code)
{
    module_call = code;
}
