/* How this process reaches the launcher. */
#pragma once

/* Reads the environment, before the program can change it. */
void contact_start(void);

/* The folder from which the agent was loaded, which has the link to its driver. */
const char *contact_folder(void);

/* The run's folder, which is that one or holds it. */
const char *contact_run_folder(void);

/* A new description of the log's file, or -1 with errno set. */
int contact_open_log(void);

/* Tells the user and the launcher that this process runs unchecked, because of `error`. */
void contact_give_up(int error);

/* Leaves a mark of record/folder.h for this process. */
void contact_leave_mark(const char *name);
