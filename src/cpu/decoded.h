/* Decoded code is 25 times as large as its bits, and a twin has several times its original's. So
   only the twins that ran last stay decoded. */
#pragma once

#include "cpu/module.h"

/* Around each launch. False if memory ran out. */
bool decoded_hold(const Function *function);
void decoded_release(const Function *function);

/* Frees all of a module's decoded code. */
void decoded_free(Module *module);

/* In module.c. False if it failed. */
bool module_decode(Module *module, uint32_t section);
