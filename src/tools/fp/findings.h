/* How fp makes findings of its events. */
#pragma once

#include "report/collect/reader.h"

extern const Reader fp_reader;
