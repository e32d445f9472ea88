/* The little of CPython's C API that the agent uses. It is the same in every supported version. The
   symbols are weak, so they are null in a program that is not Python. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct PyObject {
    ssize_t references;
    const void *type;
} PyObject;

typedef struct {
    const char *name;
    PyObject *(*function)(PyObject *self, PyObject *arguments, PyObject *keywords);
    int flags;
    const char *description;
} PyMethodDef;

enum {
    METH_VARARGS = 1,
    METH_KEYWORDS = 2
};

#define FROM_PYTHON extern __attribute__((weak, visibility("default")))

/* These only read, and need no GIL for objects that this thread's frames keep alive. */
FROM_PYTHON char PyCode_Type[];
FROM_PYTHON const char *Py_GetVersion(void);
FROM_PYTHON int Py_IsInitialized(void);
FROM_PYTHON int PyGILState_Check(void);
FROM_PYTHON void *PyGILState_GetThisThreadState(void);
FROM_PYTHON int PyCode_Addr2Line(const PyObject *code, int offset);
FROM_PYTHON ssize_t PyUnicode_GetLength(const PyObject *text);
FROM_PYTHON uint32_t PyUnicode_ReadChar(const PyObject *text, ssize_t index);

/* These need it. */
FROM_PYTHON void Py_IncRef(PyObject *object);
FROM_PYTHON PyObject *PyCFunction_NewEx(PyMethodDef *method, PyObject *self, PyObject *module);
FROM_PYTHON PyObject *PyObject_Call(PyObject *callable, PyObject *arguments, PyObject *keywords);

/* Marks a function that src/python calls through ctypes. Those in host/ need the GIL. */
#define FOR_PYTHON __attribute__((visibility("default")))
