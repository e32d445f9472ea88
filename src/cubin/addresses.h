/* The driver tells where a variable is only by its name, and never where a function is. So a cubin
   can be given one more variable: a table, by symbol, that the driver fills as it relocates. */
#pragma once

#include "cubin/cubin.h"

#define ADDRESS_TABLE "__warpsan_addresses"

/* The symbols that twins must find in the program's module, and that no name leads to. */
Indices cubin_nameless_symbols(Job *job, const Cubin *cubin);

/* The same cubin with a table, in which all but `symbols` are 0. A kernel's entry is its
   descriptor. Symbols and sections keep their numbers, and no code changes. */
Bytes cubin_with_addresses(Job *job, const Cubin *cubin, const Indices *symbols);
