/* Reads the entries of record/stack.h. The program could have written anything there, so what does
   not fit is read as empty. */
#pragma once

#include "record/stack.h"
#include "report/collect/source/symbols.h"

/* A copy, or null. */
const char *read_text(Job *job, const LogHeader *log, EntryId id);

StackParts read_stack(const LogHeader *log, EntryId id);

/* These two append to `frames`. */
void read_python_frames(Job *job, const LogHeader *log, EntryId id, HostFrames *frames);
void read_native_frames(Job *job, const LogHeader *log, EntryId id, Symbols *symbols,
                        HostFrames *frames);

/* The line of the first frame that is the user's, if any is. */
SourceLine first_users_line(const HostFrames *frames);

/* The innermost line of the user's among the Python frames `id`. */
SourceLine read_python_line(Job *job, const LogHeader *log, EntryId id);
