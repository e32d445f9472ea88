/* The job's processes that outlive their parents. The launcher adopts them, so that it knows of one
   that has not yet touched the driver, in whatever session or namespace. */
#pragma once

#include "cli/run/processes.h"
#include "report/collect/report.h"

typedef struct {
    ProcessIds strangers; /* the children that the launcher had before, as from a shell's >(...) */
    ProcessIds left;      /* at the last look */
} Workers;

/* Before the program starts, and after the run. */
Workers workers_adopt(Job *job);
void workers_disown(void);

/* Reaps all children that have ended. True, with its status, if `program` was among them. */
bool workers_reap(Workers *workers, pid_t program, int *status);

/* Fills `left` with the children other than `own`, and gives whether there are any. */
bool workers_look(Job *job, Workers *workers, pid_t own);

void workers_kill(Job *job, Workers *workers, pid_t own);

/* `others` use the device and still run, whoever's children they are. */
void workers_remark(Job *job, const Workers *workers, size_t others, Report *report);
