/* This thread's Python frames, read without the GIL. Only a thread itself changes its frames, and
   they keep their code and their arguments alive. */
#pragma once

#include "agent/host/python_api.h"
#include "record/stack.h"

/* What some frame of a stack is to PyTorch. */
enum {
    IN_MODULE = 1,
    IN_BACKWARD = 2,
    IN_OPTIMIZER = 4, /* its step, but not the closure that it may call */
    IN_SCALER = 8,
    IN_SCALER_STEP = 16, /* step() or update() */
    MOST_MODULES = 32
};

typedef struct {
    EntryId frames;
    unsigned roles;
    unsigned module_count;
    PyObject *modules[MOST_MODULES]; /* being called, innermost first */
} PythonStack;

/* Empty if the thread runs no Python, or a version whose frames are not known. */
void python_stack(PythonStack *stack);

/* Names the code whose first argument is a module that is being called. */
void python_set_module_call(const PyObject *code);
