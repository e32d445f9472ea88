/* Where a test's text comes from. */
#pragma once

#include "litmus/test.h"

enum {
    BUILT_IN_TESTS = 3
};

/* MP, LB or SB. */
const char *built_in_name(size_t number);
Test built_in_test(Job *job, size_t number);

/* Reads the file, or the built-in test of that name if there is no such file. False after a
   message on stderr. */
bool load_test(Job *job, const char *file, Test *test);
