#include "report/document/merge/merge.h"

#include "tools/diverge/report/branches.h"
#include "report/collect/coverage.h"
#include "report/document/excerpts.h"
#include "report/document/merge/incidents.h"
#include "report/document/ranks.h"
#include "tools/fence/report/series.h"

#include <search.h>
#include <stdlib.h>

enum {
    MOST_REMARKS = 100
};

typedef int Compare(const void *a, const void *b);

/* Items that are each kept once, in the order in which they came. */
typedef struct {
    void *tree;
    VEC(void *) items;
} Table;

typedef enum {
    FINDINGS,
    KERNELS,
    FLOW,
    HISTOGRAMS,
    BRANCHES,
    SOURCES,
    REMARKS,
    TABLES
} TableId;

typedef struct {
    Finding finding;
    size_t number; /* from 1 */
    size_t part;   /* the one that it describes */
    bool is_sum;
} Merged;

typedef struct {
    const char *text;
    Indices ranks;
    const char *name; /* of the first part without ranks that has it */
    size_t parts, named_parts;
} Remark;

struct Merger {
    Job *job;
    Report whole;
    size_t parts;
    bool uses_part; /* the one at hand */
    Table tables[TABLES];
    const char *gap_names[MOST_GAPS + 1];
    uint64_t most_kernels;
    Series *series;
};

Merger *merger_open(Job *job)
{
    Merger *merger = NEW(job, Merger, 1);
    merger->job = job;
    return merger;
}

/* The table's item that equals this one. If there is none, it gets a copy and gives null. */
static void *find_or_keep(Merger *m, TableId id, const void *item, size_t size, Compare *compare)
{
    Table *table = &m->tables[id];
    void *const *known = tfind(item, &table->tree, compare);
    if (known)
        return *known;
    void *copy = *VEC_ADD(m->job, &table->items) = job_copy(m->job, item, size);
    if (!tsearch(copy, &table->tree, compare))
        fail(m->job, REASON_OUT_OF_MEMORY, "out of memory");
    m->uses_part = true;
    return NULL;
}

static void *latest(const Merger *m, TableId id)
{
    return m->tables[id].items.items[m->tables[id].items.count - 1];
}

static void add_ranks(Job *job, Indices *list, const Indices *more)
{
    VEC_EACH (rank, more)
        *VEC_ADD(job, list) = *rank;
}

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The clocks of two nodes differ, but their ranks count steps and launches alike. */
static int compare_progress(const Finding *a, const Finding *b)
{
    return a->call.step != b->call.step ? order(a->call.step, b->call.step)
           : a->launch != b->launch     ? order(a->launch, b->launch)
                                        : order(a->rank, b->rank);
}

static bool tells_more(const Finding *a, const Finding *b)
{
    if (a->was_received != b->was_received)
        return b->was_received;
    if (a->severity != b->severity)
        return a->severity < b->severity;
    return compare_progress(a, b) < 0;
}

static int by_module(const void *a, const void *b)
{
    return findings_compare_modules(a, b);
}

#define OWN_COPY(job, vec)                                                                         \
    ((vec)->items =                                                                                \
         job_copy(job, (vec)->items, ((vec)->capacity = (vec)->count) * sizeof *(vec)->items))

/* So that adding to it leaves the part as it is. */
static void detach(Job *job, Finding *finding)
{
    OWN_COPY(job, &finding->fates);
    OWN_COPY(job, &finding->related);
    OWN_COPY(job, &finding->figures);
    OWN_COPY(job, &finding->details);
    OWN_COPY(job, &finding->ranks);
}

/* It grows whenever a finding takes anything from another. */
static size_t extent(const Finding *finding)
{
    size_t sum = finding->fates.count + finding->related.count;
    VEC_EACH (fate, &finding->fates)
        sum += !fate->is_inferred;
    return sum;
}

static void join_findings(Merger *m, Merged *known, Merged added)
{
    Finding *sum = &known->finding;
    Indices ranks = sum->ranks, more_ranks = added.finding.ranks;
    if (tells_more(&added.finding, sum)) {
        Merged earlier = *known;
        added.number = known->number;
        *known = added;
        added = earlier;
        detach(m->job, sum);
        m->uses_part = true;
    }
    size_t before = extent(sum);
    finding_absorb(m->job, sum, &added.finding);
    m->uses_part |= extent(sum) != before;
    add_ranks(m->job, &ranks, &more_ranks);
    sum->ranks = ranks;
    known->is_sum = true;
}

static Merged *add_finding(Merger *m, const Report *part, const Finding *finding)
{
    Merged added = {*finding, m->tables[FINDINGS].items.count + 1, m->parts};
    added.finding.was_received = finding_was_received(part, finding);
    added.finding.cause = 0;
    Merged *known = find_or_keep(m, FINDINGS, &added, sizeof added, by_module);
    if (!known) {
        detach(m->job, latest(m, FINDINGS));
        return latest(m, FINDINGS);
    }
    join_findings(m, known, added);
    return known;
}

static void add_findings(Merger *m, const Report *part)
{
    Job scratch = {0};
    const Finding *findings = part->findings.items;
    Merged **merged = NEW(&scratch, Merged *, part->findings.count);
    for (size_t i = 0; i < part->findings.count; i++)
        merged[i] = add_finding(m, part, &findings[i]);
    for (size_t i = 0; i < part->findings.count; i++)
        if (findings[i].cause && merged[i]->part == m->parts)
            merged[i]->finding.cause = merged[findings[i].cause - 1]->number;
    job_release(&scratch);
}

static void add_kernels(Merger *m, const Report *part)
{
    bool used_part = m->uses_part;
    VEC_EACH (kernel, &part->kernels) {
        KernelCoverage added = *kernel;
        added.gaps = 0;
        for (unsigned bit = 0; part->gap_names[bit]; bit++)
            if (kernel->gaps >> bit & 1)
                added.gaps |= gap_bit(m->job, m->gap_names, part->gap_names[bit]);
        KernelCoverage *known = find_or_keep(m, KERNELS, &added, sizeof added, kernels_compare);
        if (!known) {
            known = latest(m, KERNELS);
            known->name = job_format(m->job, "%s", added.name);
        } else if (!kernel_absorb(known, &added)) {
            continue;
        }
        if (added.saved_reason)
            known->saved_reason = job_format(m->job, "%s", added.saved_reason);
    }
    m->uses_part = used_part;
    m->most_kernels = MAX(m->most_kernels, part->kernels.count + part->unnamed.kernels);
    m->whole.unnamed.launches += part->unnamed.launches;
    m->whole.unnamed.skipped_launches += part->unnamed.skipped_launches;
}

static int by_step(const void *left, const void *right)
{
    const FlowStep *a = left, *b = right;
    const char *const keys[][2] = {{a->instruction, b->instruction},
                                   {a->what, b->what},
                                   {a->result ? a->result : "", b->result ? b->result : ""},
                                   {a->kernel, b->kernel}};
    int difference = order(a->source.line, b->source.line);
    for (size_t i = 0; !difference && i < COUNT(keys); i++)
        difference = strcmp(keys[i][0], keys[i][1]);
    return difference;
}

static int by_format(const void *left, const void *right)
{
    const Histogram *a = left, *b = right;
    int difference = strcmp(a->kernel, b->kernel);
    return difference ? difference : strcmp(a->format, b->format);
}

static void add_histogram(Merger *m, const Histogram *histogram)
{
    Histogram empty = {histogram->kernel, histogram->format};
    Histogram *sum = find_or_keep(m, HISTOGRAMS, &empty, sizeof empty, by_format);
    sum = sum ? sum : latest(m, HISTOGRAMS);
    sum->zeros += histogram->zeros;
    sum->subnormals += histogram->subnormals;
    sum->nonfinite += histogram->nonfinite;
    VEC_EACH (bin, &histogram->bins)
        histogram_count(m->job, sum, bin->exponent, bin->count);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(((const Remark *)a)->text, ((const Remark *)b)->text);
}

/* A remark that names its process is new in every part, so it is copied. */
static void add_remark(Merger *m, const Report *part, const char *name, const char *text)
{
    bool used_part = m->uses_part;
    Remark *remark = find_or_keep(m, REMARKS, &(Remark){text}, sizeof *remark, by_text);
    if (!remark) {
        remark = latest(m, REMARKS);
        remark->text = job_format(m->job, "%s", text);
    }
    m->uses_part = used_part;
    remark->parts++;
    add_ranks(m->job, &remark->ranks, &part->ranks.reported);
    if (!part->ranks.reported.count && name && !remark->named_parts++)
        remark->name = name;
}

static void add_outcome(Merger *m, const Report *part)
{
    Report *whole = &m->whole;
    if (whole->exit_code <= 0 && part->exit_code) {
        whole->exit_code = part->exit_code;
        whole->signal = part->signal;
    }
    whole->processes += part->processes;
    whole->suppressed += part->suppressed;
    whole->shows_stacks |= part->shows_stacks;
    whole->lists_branches |= part->lists_branches;
    whole->was_stopped |= part->was_stopped;
    whole->lapses |= part->lapses;
    whole->is_cut_off |= part->is_cut_off;
    whole->carries_sources &= part->carries_sources;
    whole->ranks.size = MAX(whole->ranks.size, part->ranks.size);
    add_ranks(m->job, &whole->ranks.reported, &part->ranks.reported);
    add_ranks(m->job, &whole->ranks.cut_off, &part->ranks.cut_off);
    add_ranks(m->job, &whole->ranks.unchecked, &part->ranks.unchecked);
    if (part->series && m->series)
        series_add(m->series, part->series);
    else if (part->series)
        whole->series = m->series = job_copy(m->job, part->series, sizeof *part->series);
    m->uses_part |= part->series != NULL;
}

bool merger_add(Merger *m, const Report *part, const char *name)
{
    m->uses_part = !m->parts++;
    if (m->uses_part)
        m->whole = (Report){part->tool,
                            part->device,
                            m->gap_names,
                            part->checks_results,
                            part->is_observed,
                            .command = part->command,
                            .carries_sources = true,
                            .is_saved = true,
                            .extras = part->extras};
    add_outcome(m, part);
    add_findings(m, part);
    add_kernels(m, part);
    VEC_EACH (step, &part->flow)
        find_or_keep(m, FLOW, step, sizeof *step, by_step);
    VEC_EACH (histogram, &part->histograms)
        add_histogram(m, histogram);
    VEC_EACH (branch, &part->branches) {
        Branch *known = find_or_keep(m, BRANCHES, branch, sizeof *branch, branches_compare);
        if (known)
            branch_counts_add(&known->counts, &branch->counts);
    }
    VEC_EACH (line, &part->sources)
        find_or_keep(m, SOURCES, line, sizeof *line, saved_lines_compare);
    VEC_EACH (remark, &part->remarks)
        add_remark(m, part, name, *remark);
    return m->uses_part;
}

/* A NaN that a rank only loaded was born somewhere else, even if that rank counts fewer launches.
 */
static int by_importance(const void *left, const void *right)
{
    const Finding *a = *(Finding *const *)left, *b = *(Finding *const *)right;
    if ((a->severity == SEVERITY_NOTE) != (b->severity == SEVERITY_NOTE))
        return order(a->severity, b->severity);
    if (a->was_received != b->was_received)
        return order(a->was_received, b->was_received);
    if (a->cost != b->cost)
        return a->cost > b->cost ? -1 : 1;
    int difference = compare_progress(a, b);
    return difference ? difference : order((uintptr_t)a, (uintptr_t)b);
}

/* Only now are the steps of each module known in full. */
static void join_modules(Merger *m)
{
    Table *table = &m->tables[FINDINGS];
    size_t count = table->items.count, kept = 0, *numbers = NEW(m->job, size_t, count);
    Finding **findings = NEW(m->job, Finding *, count);
    for (size_t i = 0; i < count; i++)
        findings[i] = &((Merged *)table->items.items[i])->finding;
    const size_t *firsts = findings_group(m->job, findings, count);
    for (size_t i = 0; i < count; i++) {
        Merged *merged = table->items.items[i];
        if (firsts[i] == i) {
            table->items.items[kept++] = merged;
            merged->number = numbers[i] = kept;
        } else {
            numbers[i] = numbers[firsts[i]];
            join_findings(m, table->items.items[numbers[i] - 1], *merged);
        }
    }
    table->items.count = kept;
    for (size_t i = 0; i < kept; i++) {
        Finding *finding = &((Merged *)table->items.items[i])->finding;
        finding->cause = finding->cause ? numbers[finding->cause - 1] : 0;
    }
}

static void close_findings(Merger *m, Retell *retell)
{
    join_modules(m);
    VEC_EACH (item, &m->tables[FINDINGS].items) {
        Merged *merged = *item;
        rank_list_settle(&merged->finding.ranks);
        if (retell && merged->is_sum)
            retell(m->job, &merged->finding);
        *VEC_ADD(m->job, &m->whole.findings) = merged->finding;
    }
    report_sort_findings(m->job, &m->whole, by_importance);
}

static const char *with_owner(Merger *m, Remark *remark)
{
    rank_list_settle(&remark->ranks);
    if (remark->named_parts && remark->parts < m->parts)
        return job_format(m->job, "%s%s: %s", remark->name,
                          remark->parts > 1 ? job_format(m->job, " and %zu more", remark->parts - 1)
                                            : "",
                          remark->text);
    if (remark->ranks.count && remark->parts < m->parts)
        return job_format(m->job, "%s: %s", rank_list_text(m->job, &remark->ranks), remark->text);
    return remark->text;
}

static void close_remarks(Merger *m)
{
    Report *whole = &m->whole;
    const Table *table = &m->tables[REMARKS];
    Indices *reported = &whole->ranks.reported;
    size_t reports = reported->count;
    rank_list_settle(reported);
    for (size_t i = 0; i < MIN(table->items.count, MOST_REMARKS); i++)
        *VEC_ADD(m->job, &whole->remarks) = with_owner(m, table->items.items[i]);
    if (table->items.count > MOST_REMARKS)
        *VEC_ADD(m->job, &whole->remarks) =
            job_format(m->job, "%zu more remarks are only in the reports that were merged",
                       table->items.count - MOST_REMARKS);
    if (reports > reported->count)
        *VEC_ADD(m->job, &whole->remarks) =
            "some ranks have several reports, as from a restart or an earlier job, and all count";
}

#define TAKE_ALL(m, id, vec)                                                                       \
    VEC_EACH (item, &(m)->tables[id].items)                                                        \
    *VEC_ADD((m)->job, vec) = *(__typeof__((vec)->items))*item

#define SORT(vec, compare)                                                                         \
    if ((vec)->count)                                                                              \
    qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare)

Report merger_close(Merger *m, Retell *retell)
{
    Report *whole = &m->whole;
    close_findings(m, retell);
    close_remarks(m);
    TAKE_ALL(m, KERNELS, &whole->kernels);
    TAKE_ALL(m, FLOW, &whole->flow);
    TAKE_ALL(m, HISTOGRAMS, &whole->histograms);
    TAKE_ALL(m, BRANCHES, &whole->branches);
    TAKE_ALL(m, SOURCES, &whole->sources);
    SORT(&whole->kernels, kernels_compare);
    SORT(&whole->branches, branches_compare);
    SORT(&whole->sources, saved_lines_compare);
    whole->unnamed.kernels = m->most_kernels - MIN(m->most_kernels, whole->kernels.count);
    rank_list_settle(&whole->ranks.cut_off);
    rank_list_settle(&whole->ranks.unchecked);
    merger_abandon(m);
    return *whole;
}

static void keep_item(void *item)
{
    (void)item;
}

void merger_abandon(Merger *m)
{
    for (TableId id = 0; id < TABLES; id++) {
        tdestroy(m->tables[id].tree, keep_item);
        m->tables[id].tree = NULL;
    }
}
