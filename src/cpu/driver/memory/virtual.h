/* Virtual memory: addresses that the program reserves, and the memory that it maps to them. */
#pragma once

#include "cpu/driver/state.h"

bool address_is_reserved(uint64_t address);
