#pragma once

/* A C++ symbol in its source form, to be freed. Null for any other. */
char *demangle_symbol(const char *symbol);
