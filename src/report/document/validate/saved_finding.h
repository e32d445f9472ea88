/* One finding of a saved report. */
#pragma once

#include "report/collect/report.h"

/* Its `cause` is not yet checked against the others. */
Finding finding_read(Job *job, struct json_t *object);
