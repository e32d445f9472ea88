/* Reads the shared log into a report. The program could write anything there, so every size and
   reference is checked. */
#pragma once

#include "record/record.h"
#include "report/report.h"
#include "sass/insn.h"

/* How a tool reads its events. */
typedef struct {
    unsigned counters_per_site;
    /* Fills in what only the tool knows: kind, title, format, severity, operation and operands.
       False if the event makes no sense. */
    bool (*describe)(Job *job, const Event *event, uint32_t tag, const Insn *insn,
                     Finding *finding);
} EventReader;

/* Adds coverage, findings and remarks. */
void report_collect(Job *job, Report *report, const LogHeader *log, const EventReader *reader);
