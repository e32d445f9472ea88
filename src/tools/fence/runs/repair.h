/* --repair: searches for the fences that end a program's failures, and measures their cost. */
#pragma once

#include "tools/fence/runs/rerun.h"

/* Fills series->repair, and adds a finding for each fence that was confirmed. */
void repair(Job *job, Rerunner *rerunner, Report *report, Series *series);
