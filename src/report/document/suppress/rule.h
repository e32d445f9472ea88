/* One rule of a suppression file, between reading it and matching it. */
#pragma once

#include "base/vec.h"

#define SUPPRESSIONS_VERSION "1"
#define RETURN_TYPE "void " /* which a rule may leave out */

typedef enum {
    KEY_KIND,
    KEY_FORMAT,
    KEY_KERNEL,
    KEY_FILE,
    KEY_LINE,
    KEY_HOST_FUNCTION,
    KEY_HOST_FILE,
    KEY_HOST_LINE,
    KEY_MODULE,
    KEY_COUNT
} RuleKey;

typedef struct {
    unsigned first, last; /* 0 for any */
} LineRange;

typedef struct {
    const char *name, *path;
    unsigned written_at;
    /* For fnmatch(), each with the longer forms that it also stands for. Empty if not given. */
    VEC(const char *) patterns[KEY_COUNT];
    /* Without wildcards: the longest part of each value, and the start of the kernel's. Whatever
       matches holds them, which is quick to test. */
    const char *plain_parts[KEY_COUNT], *kernel_start;
    LineRange lines, host_lines;
    bool used;
} Rule;

typedef VEC(Rule) Rules;

/* Appends the file's rules, or fails with the file and the line. */
void rules_read(Job *job, const char *path, Rules *rules);

/* A value that reads back as a pattern for the first `length` bytes of `text`. */
const char *rule_literal(Job *job, const char *text, size_t length);
