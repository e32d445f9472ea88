/* How the CPU device and its runtime tell the agent of a call that they lack. */
#pragma once

/* `feature` must be a literal. The function is null in a process without the agent. */
__attribute__((weak, visibility("default"))) void cuWarpsanNoteRefusal(const char *feature);

/* The same for anything else that the device kept from running. It takes the whole remark. */
__attribute__((weak, visibility("default"))) void cuWarpsanNoteObstacle(const char *text);
