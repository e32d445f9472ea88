/* How port makes findings of a process's copies, launches and counters. */
#pragma once

#include "report/collect/reader.h"

extern const Reader port_reader;
