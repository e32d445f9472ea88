/* Reads the findings and remarks of record/finding.h. */
#pragma once

#include "record/finding.h"
#include "report/collect/reader.h"

/* False if the entry makes no sense. */
bool published_finding(const Reading *reading, EntryId id, Finding *finding);

/* Adds the remark to the report, unless it has an equal one. */
void published_remark(const Reading *reading, EntryId id);
