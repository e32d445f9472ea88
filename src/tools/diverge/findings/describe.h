/* From the report's branches to its findings. */
#pragma once

#include "report/collect/collect.h"

/* Adds up the branches of all processes, and makes a finding of each line with a divergent one. */
void describe_branches(const Reading *reading);

/* Words a finding anew from its figures. */
void describe_again(Job *job, Finding *finding);
