/* Accesses that touched more sectors than their data needs. */
#pragma once

#include "tools/port/findings/advice.h"

/* `first` is the kernel's first checked launch. */
void strides_report(const Ported *from, Code *code, Bytes state, bool is_final,
                    const PortNote *first);

/* Once the findings of all processes are merged. */
void strides_explain(Job *job, Finding *finding);
