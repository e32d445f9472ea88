/* What the program has set on a kernel, which its twin must have too. */
#pragma once

#include "agent/twin.h"

/* Brings a variant up to date, if a hook has seen any change since the last time, or if
   `is_forced`. False, with the reason in *failure, if the driver refuses. */
bool attributes_copy(const Twin *twin, Variant *variant, bool is_forced, Failure *failure);
