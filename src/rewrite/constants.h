/* A twin reads the program's constants where they are, by a handle, and never its own bank.
   Private to rewrite/. */
#pragma once

#include "rewrite/layout.h"

/* Whether the code reads a __constant__ variable or takes its address. */
bool reads_user_constants(const Program *program);

/* No read by a handle takes a uniform index. So such a read stays as it is, and has a site that
   reads again with the index in a scratch register. */
void add_rereads(Job *job, const Program *program, Sites *sites);
void emit_reread_index(Emitter *e, const Insn *insn, const uint8_t *scratch);
void emit_reread(Emitter *e, const Insn *insn, const uint8_t *scratch);

/* At a section's entry, and after each call out of it. */
void emit_load_handle(Emitter *e, const Layout *layout);

/* Changes the operands in verified code. No instruction moves, and none changes its timing. */
void redirect_constants(Job *job, const Layout *layout, NewCode *code);
