/* Makes one report of several: of a job's ranks, or of separate runs of one tool. */
#pragma once

#include "report/collect/report.h"

/* Words a finding anew, once its figures have been added up. */
typedef void Retell(Job *job, Finding *finding);

typedef struct Merger Merger;

Merger *merger_open(Job *job);

/* `name` stands before those of its remarks that other parts lack, unless it has ranks; it may be
   null. Gives whether the merger now points into the part's memory, which must then last. It
   never points into the part's kernels. */
bool merger_add(Merger *merger, const Report *part, const char *name);

/* There must have been a part. `retell` may be null. */
Report merger_close(Merger *merger, Retell *retell);

/* For a merger that gives no report. */
void merger_abandon(Merger *merger);
