/* The launcher's answers to the questions of questions.h. Each gives a new reference. */
#pragma once

#include "cli/options.h"
#include "report/collect/collect.h"

/* The tool, the device, and the options that were given. */
json_t *answer_run(const Report *report, const Options *options);

/* What tells at once whether a report is worth asking for. `news` rises with each new finding. */
json_t *answer_outlook(Outlook outlook, uint64_t news);

/* An early report's document, and the text of each of its findings. */
json_t *answer_report(Job *job, const Report *report, const Options *options,
                      const Suppressions *suppressions);
