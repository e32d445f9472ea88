/* Takes the blanks out of a linked cubin's symbol table. Each twin would otherwise keep a table as
   long as that of its whole module. */
#pragma once

#include "cubin/cubin.h"

/* A blank is a symbol of zeros. Whatever holds a symbol's number gets the new one. */
void symbols_compact(Job *job, Section *sections, size_t count, uint32_t symbol_table);
