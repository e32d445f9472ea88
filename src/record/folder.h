/* The run's private folder. The loader's variables name it, so a process needs nothing else to find
   the launcher. */
#pragma once

#include <stdbool.h>

#define DRIVER_NAME "libcuda.so.1"         /* in the folder, it leads to the agent */
#define DRIVER_LINK "libwarpsan-driver.so" /* the driver that the launcher has found */
#define LOADER_NAME "libwarpsan-loader.so"
/* How the name begins of a folder in it that has those first two links for another driver. */
#define DRIVER_FOLDER "driver-"
/* The loader searches a program's RPATH first, even for a preloaded name. No RPATH leads to this
   name, and the library behind it then answers to its soname. It is there only on the CPU device.
 */
#define RUNTIME_LINK "libwarpsan-cudart.so"

/* A process that runs unchecked makes a folder of such a name and its id. That needs no descriptor
   and no memory. */
#define UNREACHED_MARK "unreached-"
#define BYPASSED_MARK "bypassed-"

#define LOG_SOCKET "log"            /* it hands out the log's file */
#define QUESTION_SOCKET "questions" /* see cli/api/questions.h */

/* These give -1 on failure. */
int folder_listen(const char *folder, const char *name);
int folder_ask_for_log(const char *folder);
void folder_send_log(int connection, int file);
