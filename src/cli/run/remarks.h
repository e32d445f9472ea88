/* What the report must say about the options of a run, and about its end. */
#pragma once

#include "cli/tool.h"
#include "report/collect/collect.h"

/* `settings` are the launcher's own, since the program can write to those in the log. */
void remark_on_settings(Job *job, Report *report, const Tool *tool, const Settings *settings,
                        const LogHeader *log, const ProcessSummaries *processes);

void remark_on_ending(Job *job, Report *report, const Settings *settings);
