/* Accesses that touched more sectors than their data needs. */
#pragma once

#include "tools/port/findings/advice.h"

/* `first` is the kernel's first checked launch. */
void strides_report(const Ported *from, Code *code, Bytes state, bool is_final,
                    const PortNote *first);
