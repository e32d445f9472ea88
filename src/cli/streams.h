/* Keeps a report from being lost to the state of stdin, stdout and stderr. The program still gets
   them as they were. */
#pragma once

/* The log would otherwise take the number of a closed stream, and messages would overwrite it. */
void streams_reserve_closed(void);

/* A write to a pipe that nobody reads then fails, and does not end the launcher. */
void streams_outlast_readers(void);
