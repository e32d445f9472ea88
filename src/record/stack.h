/* The entries behind a HostPlace. Each is written once for a process and shared from then on. A
   reference of 0 names none. */
#pragma once

#include "record/record.h"

/* What the launcher puts on the program's library path. */
#define UNWINDER_LINK "libwarpsan-unwind.so"

/* A model has no path within itself. Its text is this, and then its class. */
#define MODEL_MARK '.'

/* ENTRY_TEXT */
typedef struct {
    Entry entry;
    char text[];
} TextEntry;

typedef struct {
    EntryId object;    /* a text: the path of the program or library */
    uint32_t modified; /* that file's time, to tell a later build from it */
    uint64_t address;  /* in that file, within the call */
} NativeFrame;

/* ENTRY_NATIVE_FRAMES, innermost first */
typedef struct {
    Entry entry;
    uint32_t count;
    NativeFrame frames[];
} NativeFramesEntry;

typedef struct {
    EntryId file, function; /* texts */
    uint32_t line;
    uint32_t offset; /* in the function's code, which tells the calls of one line apart */
} PythonFrame;

/* ENTRY_PYTHON_FRAMES, innermost first */
typedef struct {
    Entry entry;
    uint32_t count;
    PythonFrame frames[];
} PythonFramesEntry;

typedef struct {
    EntryId native, python;
    EntryId backward_call; /* on autograd's thread: the Python frames of the thread that waits */
    EntryId forward;       /* in a backward pass: the stack of the operation going forward */
    EntryId module;        /* a text */
    EntryId source_maps;
} StackParts;

/* ENTRY_STACK */
typedef struct {
    Entry entry;
    StackParts parts;
} StackEntry;

/* One of the user's operations that a compiler put into a kernel. */
typedef struct {
    EntryId name, file, module; /* texts */
    uint32_t line;
    uint32_t kernel_line; /* a line of the generated kernel that computes it, or 0 for the whole */
} MappedOperation;

/* ENTRY_SOURCE_MAP: what a piece of generated code was made from. */
typedef struct {
    Entry entry;
    EntryId previous; /* the process's source map before it */
    /* A text: a kernel's symbol or, with lines, the generated Python file that launches it. */
    EntryId name;
    uint32_t first_line, last_line;
    EntryId compiled_at; /* Python frames */
    uint32_t count;
    MappedOperation operations[];
} SourceMapEntry;

/* ENTRY_SOURCE_MAPS: the head of a process's list. */
typedef struct {
    Entry entry;
    _Atomic EntryId latest;
} SourceMapsEntry;
