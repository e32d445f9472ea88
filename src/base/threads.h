#pragma once

#include <pthread.h>

/* Starts a thread that takes no signal but its own faults: the others are for the threads that the
 * program knows. Without `joinable` it is detached. Returns 0 or an error number. */
int start_unseen_thread(pthread_t *joinable, void *(*run)(void *), void *argument);
