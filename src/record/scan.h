/* Looks for NaN and Inf in data whose format is not known. */
#pragma once

#include "base/job.h"

/* The found_bit() of each width at which a value, counted from the start, reads as one. */
uint64_t scan_for_exceptions(Bytes data);
