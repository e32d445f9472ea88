/* Which ranks of a job gave birth to a NaN, and which only received one. */
#include "report/document/ranks.h"
#include "report/render/text/sheet.h"
#include "tools/fp/report/sections.h"

typedef struct {
    const json_t *first;
    Indices born; /* that one's rank, and then the others rising */
    Indices received;
} Births;

/* A NaN that leaves its rank has reached memory, so only errors count as its birth. */
static Births find_births(Job *job, const json_t *document)
{
    enum {
        NEITHER,
        RECEIVED,
        BORN
    };
    Births births = {0};
    const json_t *findings = json_object_get(document, "findings");
    uint8_t *roles = NEW(job, uint8_t, MOST_RANKS);
    EACH_ITEM (finding, findings) {
        if (!field_equals(finding, "kind", "nan") || finding_is_note(finding))
            continue;
        uint8_t role = finding_was_received(findings, finding_index) ? RECEIVED
                       : finding_severity(finding) == SEVERITY_ERROR ? BORN
                                                                     : NEITHER;
        if (role == BORN && field_length(finding, "ranks") && !births.first) {
            births.first = finding;
            *VEC_ADD(job, &births.born) = (uint32_t)field_count(finding, "rank");
        }
        FIELD_EACH (rank, finding, "ranks")
            roles[count_of(rank)] = MAX(roles[count_of(rank)], role);
    }
    Indices reported = ranks_of(job, json_object_get(document, "ranks"), "reported");
    VEC_EACH (rank, &reported) {
        if (roles[*rank] == RECEIVED)
            *VEC_ADD(job, &births.received) = *rank;
        else if (roles[*rank] == BORN && *rank != field_count(births.first, "rank"))
            *VEC_ADD(job, &births.born) = *rank;
    }
    return births;
}

static void finish(Job *job, json_t *document)
{
    json_t *ranks = json_object_get(document, "ranks");
    if (!json_is_object(ranks))
        return;
    Births births = find_births(job, document);
    field_set(ranks, "born", rank_list_json(&births.born));
    field_set(ranks, "received", rank_list_json(&births.received));
}

static void write_text(const Sheet *sheet)
{
    FILE *out = sheet->out;
    if (field_length(json_object_get(sheet->document, "ranks"), "reported") < 2)
        return;
    Births births = find_births(sheet->job, sheet->document);
    if (births.first) {
        fprintf(out, "a NaN was first born in rank %lu, ", field_count(births.first, "rank"));
        if (field_count(births.first, "step"))
            fprintf(out, "step %lu, ", field_count(births.first, "step"));
        fprintf(out, "launch %lu\n", field_count(births.first, "launch"));
    } else if (births.received.count) {
        fputs("a NaN was born in none of the ranks in this report\n", out);
    }
    if (births.born.count > 1)
        fprintf(
            out, "  also born in: %s\n",
            rank_list_text(sheet->job, &(Indices){births.born.items + 1, births.born.count - 1}));
    if (births.received.count)
        fprintf(out, "  only received by: %s\n", rank_list_text(sheet->job, &births.received));
    fputs(births.first || births.received.count ? "\n" : "", out);
}

const ReportSection births_section = {
    .finish = finish, .write_text = write_text, .leads_text = true};
