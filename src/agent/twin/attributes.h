/* What the program has set on a kernel, which its twin must have too. */
#pragma once

#include "agent/twin/twin.h"

/* Brings a variant up to date, if a hook has seen any change since the last time, or if
   `is_forced`. False, with the reason in *failure, if the driver refuses. */
bool attributes_copy(const Twin *twin, Variant *variant, bool is_forced, Failure *failure);

/* After any call that may have set one. It gives `result`. */
CUresult attributes_changed(CUresult result);

/* The cache configuration of a function in its context, and of a library's kernel on a device. */
void attributes_prefer(const Twin *twin, CUfunc_cache preference);
void attributes_prefer_on(CUdevice device, Image *image, const char *name, CUfunc_cache preference);
