/* The launcher's side of the run's private folder (record/folder.h). */
#pragma once

#include "cli/device.h"
#include "report/collect/report.h"

typedef struct {
    const char *path; /* null for a run without the agent */
    int socket;
} Folder;

Folder folder_make(Job *job, const Device *device);

/* In the child: sets the variables through which the loader finds the folder. */
void folder_enter(Job *job, const Folder *folder, const Device *device);

/* Hands the log's file to the processes that have asked for it. */
void folder_serve(const Folder *folder, int log_file);

/* Adds what processes that ran unchecked have left there. */
void folder_remark(Job *job, const Folder *folder, Report *report);

void folder_remove(const Folder *folder);
