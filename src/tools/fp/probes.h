/* The parts of the code that fp inserts. */
#pragma once

#include "tools/emit.h"
#include "tools/fp/operations.h"

/* Leaves a lane's outcomes in the word after frame->site, and its result's highest word in
   frame->result + 1. */
void fp_emit_examine(const Routine *routine, const Site *site, const Insn *insn);

/* Counts births, and writes an event for outcomes that have not been told. */
void fp_emit_report(const Routine *routine);
