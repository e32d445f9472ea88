/* From the report's branches to its findings. */
#pragma once

#include "report/collect/reader.h"

/* Adds up the branches of all processes, and makes a finding of each line with a divergent one. */
void describe_branches(const Reading *reading);
