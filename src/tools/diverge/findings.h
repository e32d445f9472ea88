/* How diverge makes findings of its counters. */
#pragma once

#include "report/collect/collect.h"

extern const Reader diverge_reader;
