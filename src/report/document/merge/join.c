#include "report/document/merge/join.h"

#include "report/document/findings.h"
#include "report/document/merge/incidents.h"
#include "report/document/ranks.h"
#include "report/document/tools.h"

#include <stdlib.h>

/* The finding that describes an incident, with the counts of all that have joined it. */
typedef struct {
    json_t *finding;
    size_t arrival; /* among all findings that were added */
    struct Incident *cause;
    bool was_received;
} Lead;

typedef struct Incident {
    Lead lead;
    size_t number;
    struct Incident *successor; /* the one that it has joined */
    bool is_sum;
} Incident;

struct Joiner {
    Job *job;
    bool is_one_run;
    json_t *numbers;  /* of the incidents, by place and module */
    json_t *findings; /* by number; it owns those of the leads */
    VEC(Incident *) incidents;
    size_t arrivals;
};

Joiner *joiner_open(Job *job)
{
    Joiner joiner = {job, false, job_json(job, json_object()), job_json(job, json_array())};
    return job_copy(job, &joiner, sizeof joiner);
}

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The clocks of two nodes differ, but their ranks count steps and launches alike. */
static int compare_progress(const json_t *a, const json_t *b)
{
    int difference = 0;
    for (const char *const *key = NAMES("step", "launch", "rank"); !difference && *key; key++)
        difference = order(field_count(a, *key), field_count(b, *key));
    return difference;
}

static bool tells_more(const Lead *a, const Lead *b)
{
    if (a->was_received != b->was_received)
        return b->was_received;
    int gravity = order(finding_severity(a->finding), finding_severity(b->finding));
    return (gravity ? gravity : compare_progress(a->finding, b->finding)) < 0;
}

/* A value that a rank only loaded was born somewhere else, even if that rank counts fewer launches.
 */
static int by_importance(const void *left, const void *right, void *joiner)
{
    const Incident *first = *(Incident *const *)left, *second = *(Incident *const *)right;
    const json_t *a = first->lead.finding, *b = second->lead.finding;
    if (finding_is_note(a) != finding_is_note(b))
        return finding_is_note(a) ? 1 : -1;
    if (kind_of(a)->foretells != kind_of(b)->foretells)
        return kind_of(a)->foretells ? 1 : -1;
    if (first->lead.was_received != second->lead.was_received)
        return first->lead.was_received ? 1 : -1;
    if (field_number(a, "weight") != field_number(b, "weight"))
        return field_number(a, "weight") > field_number(b, "weight") ? -1 : 1;
    int difference = ((const Joiner *)joiner)->is_one_run
                         ? order(field_count(a, "launch"), field_count(b, "launch"))
                         : compare_progress(a, b);
    return difference ? difference : order(first->number, second->number);
}

static void sort_incidents(Joiner *j)
{
    if (j->incidents.count)
        qsort_r(j->incidents.items, j->incidents.count, sizeof(Incident *), by_importance, j);
}

/* New lines follow the last of the places that has their role. */
static void add_related(json_t *related, json_t *place)
{
    const char *position = field_text(place, "file") ? "line" : "offset";
    size_t at = json_array_size(related);
    EACH_ITEM (known, related) {
        if (field_equals(known, "file", field_text_or(place, "file", "")) &&
            field_count(known, position) == field_count(place, position))
            return;
        if (field_equals(known, "role", field_text_or(place, "role", "")))
            at = known_index + 1;
    }
    json_array_insert(related, at, place);
}

static void absorb(json_t *sum, const json_t *more)
{
    double weight = field_number(sum, "weight") + field_number(more, "weight");
    uint64_t last_step = MAX(finding_last_step(sum), finding_last_step(more));
    if (finding_severity(more) < finding_severity(sum))
        json_object_set(sum, "severity", json_object_get(more, "severity"));
    fields_add(sum, more, NAMES("count"));
    fields_add(sum, more, kind_of(sum)->sums);
    if (weight)
        field_set(sum, "weight", json_real(weight));
    if (weight && !field_length(sum, "ranks") &&
        field_count(more, "launch") < field_count(sum, "launch"))
        json_object_set(sum, "launch", json_object_get(more, "launch"));
    if (field_count(sum, "step"))
        field_set(sum, "last_step", json_of_count(last_step));
    for (const char *const *flag = NAMES("inferred", "count_exact", "provisional"); *flag; flag++)
        if (field_is_true(sum, *flag) && !field_is_true(more, *flag))
            field_set(sum, *flag, json_false());
    FIELD_EACH (fate, more, "fates")
        fates_add(json_object_get(sum, "fates"), fate);
    FIELD_EACH (place, more, "related")
        add_related(json_object_get(sum, "related"), place);
    if (field_length(more, "ranks"))
        field_fill(sum, &(FieldRule){"ranks", .most = MOST_RANKS});
    json_array_extend(json_object_get(sum, "ranks"), json_object_get(more, "ranks"));
}

/* So that changing it leaves its report as it is. */
static json_t *own_copy(json_t *finding)
{
    json_t *copy = json_copy(finding);
    for (const char *const *key = NAMES("fates", "related", "details", "ranks", "cause"); *key;
         key++)
        field_set(copy, *key, json_copy(json_object_get(finding, *key)));
    return copy;
}

static void take_lead(Joiner *j, Incident *incident, Lead lead)
{
    json_t *earlier = incident->lead.finding;
    incident->lead = lead;
    incident->lead.finding = own_copy(lead.finding);
    if (earlier)
        absorb(incident->lead.finding, earlier);
    json_array_set_new(j->findings, incident->number, incident->lead.finding);
}

static void join(Joiner *j, Incident *incident, Lead lead)
{
    if (!j->is_one_run && tells_more(&lead, &incident->lead))
        take_lead(j, incident, lead);
    else
        absorb(incident->lead.finding, lead.finding);
    incident->is_sum = true;
}

/* Those of several reports join at once where they must, so that memory does not grow with them. */
static Incident *add(Joiner *j, Job *scratch, Lead lead)
{
    const char *place = j->is_one_run ? NULL : finding_place(scratch, lead.finding, true);
    if (json_object_get(j->numbers, place)) {
        Incident *known = j->incidents.items[field_count(j->numbers, place)];
        join(j, known, lead);
        return known;
    }
    Incident *incident = NEW(j->job, Incident, 1);
    incident->number = j->incidents.count;
    if (place)
        field_set(j->numbers, place, json_of_count(incident->number));
    json_array_append_new(j->findings, json_null());
    take_lead(j, incident, lead);
    return *VEC_ADD(j->job, &j->incidents) = incident;
}

void joiner_add(Joiner *j, const json_t *findings)
{
    Job scratch = {0};
    size_t count = json_array_size(findings);
    Incident **incidents = NEW(&scratch, Incident *, count);
    for (size_t i = 0; i < count; i++)
        incidents[i] = add(j, &scratch,
                           (Lead){json_array_get(findings, i), j->arrivals + i, NULL,
                                  !j->is_one_run && finding_was_received(findings, i)});
    for (size_t i = 0; i < count; i++) {
        size_t cause = finding_cause(findings, i);
        if (cause && incidents[i]->lead.arrival == j->arrivals + i)
            incidents[i]->lead.cause = incidents[cause - 1];
    }
    j->arrivals += count;
    job_release(&scratch);
}

/* Only now are the steps of each module known in full. */
static void join_modules(Joiner *j)
{
    Job scratch = {0};
    Incident **incidents = j->incidents.items;
    size_t count = j->incidents.count;
    json_t **findings = NEW(&scratch, json_t *, count);
    for (size_t i = 0; i < count; i++)
        findings[i] = incidents[i]->lead.finding;
    const size_t *firsts = findings_group(&scratch, findings, count);
    for (size_t i = 0; i < count; i++) {
        incidents[i]->successor = incidents[firsts[i]];
        if (firsts[i] != i)
            join(j, incidents[firsts[i]], incidents[i]->lead);
    }
    j->incidents.count = 0;
    for (size_t i = 0; i < count; i++)
        if (firsts[i] == i)
            incidents[j->incidents.count++] = incidents[i];
    job_release(&scratch);
}

static void finish(const Joiner *j, const Incident *incident)
{
    json_t *finding = incident->lead.finding;
    const KindInfo *kind = kind_of(finding);
    Indices ranks = ranks_of(j->job, finding, "ranks");
    if (ranks.count)
        field_set(finding, "ranks", rank_list_json(&ranks));
    if (kind->word && (incident->is_sum || j->is_one_run))
        kind->word(j->job, finding);
}

json_t *joiner_close(Joiner *j)
{
    if (j->is_one_run) /* its first finding of each incident leads */
        sort_incidents(j);
    join_modules(j);
    VEC_EACH (incident, &j->incidents)
        finish(j, *incident);
    sort_incidents(j);
    json_t *findings = json_array();
    VEC_EACH (incident, &j->incidents) {
        (*incident)->number = json_array_size(findings);
        json_array_append(findings, (*incident)->lead.finding);
    }
    VEC_EACH (incident, &j->incidents) {
        const Lead *lead = &(*incident)->lead;
        const Incident *cause = lead->cause ? lead->cause->successor : NULL;
        finding_renumber_cause(lead->finding, cause && cause != *incident ? cause->number + 1 : 0);
    }
    return findings;
}

json_t *findings_join(Job *job, const json_t *findings)
{
    Joiner *joiner = joiner_open(job);
    joiner->is_one_run = true;
    joiner_add(joiner, findings);
    return joiner_close(joiner);
}
