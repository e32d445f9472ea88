/* The program's processes, as the system lists them. */
#pragma once

#include "base/vec.h"

#include <sys/types.h>

typedef VEC(pid_t) ProcessIds;

/* Adds the children of this process. */
void list_children(Job *job, ProcessIds *children);

/* False once it has ended, whether or not its parent has waited for it. */
bool process_is_running(pid_t process);

bool descends_from(pid_t process, pid_t ancestor);

/* As ps prints it. */
const char *process_name(Job *job, pid_t process);

/* The milliseconds of processor time that `root` and its descendants have used. */
uint64_t family_processor_time(pid_t root);

/* Kills `root` and its descendants, but not this process. */
void family_kill(pid_t root);
