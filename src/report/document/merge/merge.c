#include "report/document/merge/merge.h"

#include "report/document/coverage.h"
#include "report/document/lapses.h"
#include "report/document/merge/join.h"
#include "report/document/ranks.h"
#include "report/document/tools.h"

enum {
    MOST_REMARKS = 100
};

typedef struct {
    const char *text;
    Indices ranks;
    const char *name; /* of the first part without ranks that has it */
    size_t parts;
} Remark;

struct Merger {
    Job *job;
    Joiner *findings;
    CoverageSum coverage;
    json_t *sections;       /* by field; a list is a table of its items by their identity */
    json_t *remark_numbers; /* by text */
    VEC(Remark) remarks;
    json_t *whole; /* it starts as the first part, and keeps that one's unknown fields */
    size_t parts;
    Ranks ranks;
    unsigned lapses;
};

Merger *merger_open(Job *job)
{
    Merger merger = {job, joiner_open(job), coverage_sum_open(job), job_json(job, json_object()),
                     job_json(job, json_object())};
    return job_copy(job, &merger, sizeof merger);
}

static json_t *table_in(json_t *object, const char *key)
{
    json_t *table = json_object_get(object, key);
    return table ? table : field_set(object, key, json_object());
}

static void add_item(const ReportSection *section, json_t *table, const char *key,
                     const json_t *item)
{
    json_t *sum = json_object_get(table, key);
    if (!sum)
        field_set(table, key, json_deep_copy(item));
    else if (section->add)
        section->add(sum, item);
}

static void add_section(Merger *m, const ReportSection *section, const json_t *part)
{
    const char *name = section->field.name;
    if (!field_is_given(part, name))
        return;
    if (!section->identity) {
        add_item(section, m->sections, name, json_object_get(part, name));
        return;
    }
    Job scratch = {0};
    json_t *table = table_in(m->sections, name);
    FIELD_EACH (item, part, name)
        add_item(section, table, key_add(&scratch, &(Buffer){0}, item, section->identity), item);
    job_release(&scratch);
}

static void add_sources(Merger *m, const json_t *part)
{
    const char *file;
    json_t *lines;
    if (field_is_given(part, "sources"))
        table_in(m->whole, "sources");
    json_object_foreach (json_object_get(part, "sources"), file, lines)
        json_object_update_missing(table_in(table_in(m->whole, "sources"), file), lines);
}

static void add_remark(Merger *m, const json_t *part, const char *name, const char *text)
{
    const json_t *ranks = json_object_get(part, "ranks");
    if (!json_object_get(m->remark_numbers, text)) {
        field_set(m->remark_numbers, text, json_of_count(m->remarks.count));
        *VEC_ADD(m->job, &m->remarks) = (Remark){job_format(m->job, "%s", text)};
    }
    Remark *remark = &m->remarks.items[field_count(m->remark_numbers, text)];
    remark->parts++;
    FIELD_EACH (rank, ranks, "reported")
        *VEC_ADD(m->job, &remark->ranks) = (uint32_t)count_of(rank);
    if (!field_length(ranks, "reported") && !remark->name)
        remark->name = name;
}

/* The first part that failed gives the status, and else one whose end is not known. */
static void add_ending(json_t *whole, const json_t *part)
{
    if (!field_count(whole, "exit_code") &&
        (field_count(part, "exit_code") || !field_is_given(part, "exit_code"))) {
        json_object_set(whole, "exit_code", json_object_get(part, "exit_code"));
        json_object_set(whole, "signal", json_object_get(part, "signal"));
    }
    uint64_t processes = field_count(whole, "processes") + field_count(part, "processes");
    field_set(whole, "processes", json_of_count(MIN(processes, UINT32_MAX)));
    fields_add(whole, part, NAMES("suppressed"));
    for (const char *const *flag = NAMES("cut_off", "backtrace"); *flag; flag++)
        if (field_is_true(part, *flag))
            field_set(whole, *flag, json_true());
}

void merger_add(Merger *m, json_t *part, const char *name)
{
    if (m->parts++) {
        add_ending(m->whole, part);
    } else {
        m->whole = job_json(m->job, json_copy(part));
        for (const char *const *key = NAMES("ranks", "run", "part_of", "sources"); *key; key++)
            json_object_del(m->whole, *key);
    }
    m->lapses |= lapses_stated(part);
    ranks_gather(m->job, &m->ranks, part);
    joiner_add(m->findings, json_object_get(part, "findings"));
    coverage_sum_add(&m->coverage, json_object_get(part, "coverage"));
    EACH_SECTION (section)
        add_section(m, section, part);
    add_sources(m, part);
    FIELD_EACH (remark, part, "remarks")
        add_remark(m, part, name, json_string_value(remark));
}

static const char *with_owner(Merger *m, Remark *remark)
{
    rank_list_settle(&remark->ranks);
    if (remark->name && remark->parts < m->parts)
        return job_format(m->job, "%s%s: %s", remark->name,
                          remark->parts > 1 ? job_format(m->job, " and %zu more", remark->parts - 1)
                                            : "",
                          remark->text);
    if (remark->ranks.count && remark->parts < m->parts)
        return job_format(m->job, "%s: %s", rank_list_text(m->job, &remark->ranks), remark->text);
    return remark->text;
}

static json_t *close_remarks(Merger *m)
{
    json_t *remarks = json_array();
    size_t reports = m->ranks.reported.count;
    rank_list_settle(&m->ranks.reported);
    for (size_t i = 0; i < MIN(m->remarks.count, MOST_REMARKS); i++)
        json_array_append_new(remarks, json_of_bytes(with_owner(m, &m->remarks.items[i])));
    if (m->remarks.count > MOST_REMARKS)
        json_array_append_new(
            remarks, json_sprintf("%zu more remarks are only in the reports that were merged",
                                  m->remarks.count - MOST_REMARKS));
    if (reports > m->ranks.reported.count)
        json_array_append_new(remarks, json_string("some ranks have several reports, as from a "
                                                   "restart or an earlier job, and all count"));
    return remarks;
}

json_t *merger_close(Merger *m)
{
    field_set(m->whole, "findings", joiner_close(m->findings));
    field_set(m->whole, "coverage", coverage_sum_close(m->job, &m->coverage));
    field_set(m->whole, "remarks", close_remarks(m));
    EACH_SECTION (section) {
        json_t *sum = json_object_get(m->sections, section->field.name);
        if (sum)
            sum = field_set(m->whole, section->field.name,
                            section->identity ? list_of_values(sum) : json_incref(sum));
        if (section->is_sorted)
            list_sort(m->job, sum, section->identity);
    }
    ranks_state(m->job, m->whole, m->ranks);
    lapses_state(m->whole, m->lapses);
    return m->whole;
}
