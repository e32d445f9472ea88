/* What a report says of the ranks of a parallel job. */
#pragma once

#include "record/rank.h"
#include "report/document/fields.h"

/* Sorts the list, and keeps each rank once. */
void rank_list_settle(Indices *list);
json_t *rank_list_json(const Indices *list);

/* "rank 3" or "ranks 0-2, 7". A long list ends with a count of the rest. */
const char *rank_list_text(Job *job, const Indices *list);

/* The list under `key`, settled, and as such a text. */
Indices ranks_of(Job *job, const json_t *object, const char *key);
const char *ranks_text(Job *job, const json_t *object, const char *key);

/* Those that the document's `ranks` do not report. */
Indices ranks_missing(Job *job, const json_t *document);

/* Names them in a document that is meant to hold every rank. In each rank's own, their number would
   grow with the square of the job. */
void ranks_state_missing(Job *job, json_t *document);

/* The ranks that a report speaks for, while they are gathered. */
typedef struct {
    uint32_t size; /* of the job; 0 if unknown */
    Indices reported;
    Indices cut_off, unchecked; /* of those */
    bool is_for_all;            /* it is meant to hold every rank */
} Ranks;

/* Adds those of a document. */
void ranks_gather(Job *job, Ranks *ranks, const json_t *document);

/* Sets the document's `ranks`, if there are any. */
void ranks_state(Job *job, json_t *document, Ranks ranks);
