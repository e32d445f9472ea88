/* How fp makes findings of its events. */
#pragma once

#include "report/collect.h"

extern const Reader fp_reader;
