/* The launcher's side of the run's private folder (record/folder.h). */
#pragma once

#include "cli/device.h"
#include "report/collect/report.h"

typedef struct {
    const char *path; /* null for a run without the agent */
    int socket;
    pid_t root; /* the process from which all of the job's descend */
} Folder;

Folder folder_make(Job *job, const Device *device, pid_t root);

/* Sets the variables through which the loader finds the folder. */
void folder_enter(Job *job, const Folder *folder, const Device *device);

/* The next connection to one of its sockets by a process that may use it, or -1. */
int folder_accept(const Folder *folder, int listener);

/* Hands the log's file to the processes that have asked for it. */
void folder_serve(const Folder *folder, int log_file);

/* Adds what processes that ran unchecked have left there. */
void folder_remark(Job *job, const Folder *folder, Report *report);

void folder_remove(const Folder *folder);
