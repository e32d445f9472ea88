/* The paths of PyTorch's modules within their model. */
#pragma once

#include "agent/host/python_frames.h"

/* A text: the path of the innermost module that has one. The first call within a model waits for
   Python to name its modules, but never for long. */
EntryId module_path(const PythonStack *stack);
