/* The program's processes, as the system lists them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The milliseconds of processor time that `root` and its descendants have used. */
uint64_t family_processor_time(pid_t root);

/* Kills `root` and its descendants. */
void family_kill(pid_t root);
