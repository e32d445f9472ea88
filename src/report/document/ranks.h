/* What a report says of the ranks of a parallel job. */
#pragma once

#include "record/rank.h"
#include "report/collect/report.h"

/* Makes a finished report, and each of its findings, that of one rank. */
void report_set_rank(Job *job, Report *report, JobRank rank);

/* Sorts the list, and keeps each rank once. */
void rank_list_settle(Indices *list);

/* "rank 3" or "ranks 0-2, 7". A long list ends with a count of the rest. */
void rank_list_write(FILE *out, const Indices *list);
const char *rank_list_text(Job *job, const Indices *list);
struct json_t *rank_list_json(const Indices *list);

/* Whether the value was made elsewhere, or follows from one that was. */
bool finding_was_received(const Report *report, const Finding *finding);

bool ranks_are_missing(const Ranks *ranks);

/* Whether a rank is missing or was cut off, or nothing was checked in it. */
bool ranks_have_gaps(const Ranks *ranks);

/* Which ranks gave birth to a NaN, and which only received one. */
void ranks_write_origins(FILE *out, const Report *report);
void ranks_write_coverage(FILE *out, const Ranks *ranks);
void ranks_add_to_json(const Report *report, struct json_t *root);
