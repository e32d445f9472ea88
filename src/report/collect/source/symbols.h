/* From an address in a program or library to functions and source lines. */
#pragma once

#include "report/document/callers.h"

typedef struct Symbols Symbols;

Symbols *symbols_open(Job *job);

/* The frames at `address`, innermost first: the inlined calls, then the function that holds them.
   There is always one. A file that is gone, or whose time is not `modified`, gives no names. */
HostFrames symbols_find(Symbols *symbols, const char *path, uint32_t modified, uint64_t address);

void symbols_close(Symbols *symbols);
