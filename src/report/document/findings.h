/* The findings of a document: how grave they are, where they are, and what led to them. */
#pragma once

#include "record/severity.h"
#include "report/document/fields.h"

static inline const char *severity_name(Severity severity)
{
    return (const char *const[]){"error", "warning", "note"}[severity];
}

/* An unknown one counts as an error. */
Severity finding_severity(const json_t *finding);

static inline bool finding_is_note(const json_t *finding)
{
    return finding_severity(finding) == SEVERITY_NOTE;
}

size_t findings_count(const json_t *document, Severity severity);

/* The last step with the finding, which is never below its first; 0 without steps. */
uint64_t finding_last_step(const json_t *finding);

/* Whether a fate, a cause or a source was not measured. */
bool is_inferred(const json_t *object);

/* Adds a fate to a list, unless that has one like it or enough of its kind. A measured one then
   takes the place of one that was inferred. */
void fates_add(json_t *fates, json_t *fate);

/* 1 + the index of the finding that this one is due to, or 0. */
size_t finding_cause(const json_t *findings, size_t index);

/* The same, but only if that one has led to it. */
size_t finding_led_by(const json_t *findings, size_t index);

/* Sets that number for a finding that has a cause, or with 0 takes its cause away. */
void finding_renumber_cause(json_t *finding, size_t cause);

/* Whether the value was made elsewhere, or follows from one that was. */
bool finding_was_received(const json_t *findings, size_t index);

/* A document's findings, with the way from each cause to what it led to. */
typedef struct {
    const json_t *findings;
    size_t count;
    size_t *first_effect, *next_effect; /* 1 + an index, or 0 */
} Causes;

Causes causes_open(Job *job, const json_t *document);
