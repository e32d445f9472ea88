/* How diverge makes findings of its counters. */
#pragma once

#include "report/collect/reader.h"

extern const Reader diverge_reader;
