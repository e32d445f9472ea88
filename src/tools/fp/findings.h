/* How fp makes findings of its events. */
#pragma once

#include "report/collect/collect.h"

extern const Reader fp_reader;
