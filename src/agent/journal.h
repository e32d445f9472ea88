/* Writes this process's journal. Safe from any thread, the driver's callbacks included. */
#pragma once

#include "record/record.h"

/* False without a log, and under a tool that reads none. The rest is then not to be called. */
bool journal_is_kept(void);

/* A note's `launch` and `place` for a call that is being made now. */
Note journal_note_here(void);

/* Gives the note's sequence number. */
uint64_t journal_write(const Note *note);

/* `note` has all but the pointers, which are taken from the launch's packed parameters. */
void journal_write_launch(const Note *note, Bytes parameters);

/* Waits until the launcher is done with this note. False if it will never be. */
bool journal_await(uint64_t sequence);
