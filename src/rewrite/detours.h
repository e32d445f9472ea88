/* The ways from the program's pointers to the twin's own functions and kernels. Each keeps every
   register but the pointer that it is to replace. Private to rewrite/. */
#pragma once

#include "rewrite/stubs.h"

/* Just before instruction `index`, if that is a call that needs one. */
void write_detour(Writer *w, Emitter *hot, uint32_t index);

/* Gives the label at which a detour enters the section. */
Label write_entrance(Writer *w);

/* Until this, nothing leads to the detours: the verifier knows no code that leaves for good. */
void open_detours(Job *job, const Arch *arch, const Detours *detours, NewCode *code);
