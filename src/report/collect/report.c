#include "report/collect/report.h"

#include "base/demangle.h"
#include "report/document/callers.h"
#include "report/document/merge/incidents.h"

#include <stdlib.h>

const char *demangle(Job *job, const char *name)
{
    char *plain = demangle_symbol(name);
    const char *kept = job_format(job, "%s", plain ? plain : name);
    free(plain);
    return kept;
}

const char *severity_name(Severity severity)
{
    return (const char *const[]){"error", "warning", "note"}[severity];
}

void finding_take_place(Finding *finding, Related place)
{
    finding->role = place.role;
    finding->operation = place.text;
    finding->source = place.source;
    finding->offset = place.offset;
    finding->instruction = place.instruction;
    finding->sass = place.sass;
}

const char *link_name(Link link)
{
    return (const char *const[]){NULL, "address", "allocation", "order"}[link];
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

const char *inference_text(Link link)
{
    return link == LINK_ALLOCATION ? "inferred from use of the same buffer"
           : link == LINK_ORDER    ? "inferred from the order of launches"
                                   : "inferred, not measured";
}

const char *fate_text(const char *fate, const char *by)
{
    if (!strcmp(fate, "branch"))
        return strcmp(or_empty(by), "index") != 0 ? "steers a branch" : "steers an index";
    if (!strcmp(fate, "host"))
        return by ? "is printed" : "reaches the host";
    if (!strcmp(fate, "memory"))
        return strcmp(or_empty(by), "optimizer") != 0
                   ? "reaches memory"
                   : "reaches a parameter or the optimizer's state";
    return strcmp(fate, "crash") != 0 ? fate : "the program crashed after it";
}

const char *as_nan_text(const char *fate)
{
    return strcmp(fate, "crash") != 0 ? " as a NaN" : " became a NaN";
}

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_lines(const Related *a, const Related *b)
{
    int difference = strcmp(or_empty(a->source.file), or_empty(b->source.file));
    return difference       ? difference
           : a->source.file ? order(a->source.line, b->source.line)
                            : order(a->offset, b->offset);
}

static int compare_related(const Finding *a, const Finding *b)
{
    if (a->pools_places || b->pools_places)
        return order(a->pools_places, b->pools_places);
    int difference = order(a->related.count, b->related.count);
    for (size_t i = 0; !difference && i < a->related.count; i++)
        difference = compare_lines(&a->related.items[i], &b->related.items[i]);
    return difference;
}

/* Another finding's new lines follow the last of the first's places that has their role. */
static void add_related(Job *job, Finding *finding, Related place)
{
    size_t at = finding->related.count;
    for (size_t i = 0; i < finding->related.count; i++) {
        if (!compare_lines(&finding->related.items[i], &place))
            return;
        if (!strcmp(or_empty(finding->related.items[i].role), or_empty(place.role)))
            at = i + 1;
    }
    Related *last = VEC_ADD(job, &finding->related), *added = &finding->related.items[at];
    memmove(added + 1, added, (size_t)(last - added) * sizeof *added);
    *added = place;
}

static int compare_positions(const Finding *a, const Finding *b)
{
    if (a->source.file)
        return a->source.line != b->source.line ? order(a->source.line, b->source.line)
                                                : order(a->call.forward.line, b->call.forward.line);
    return a->offset != b->offset ? order(a->offset, b->offset)
                                  : strcmp(or_empty(a->instruction), or_empty(b->instruction));
}

/* One source line is one finding, however often the compiler has unrolled it. */
int findings_compare_places(const Finding *a, const Finding *b)
{
    if ((a->severity == SEVERITY_NOTE) != (b->severity == SEVERITY_NOTE))
        return order(a->severity, b->severity);
    const char *const left[] = {a->kernel,
                                a->kind,
                                or_empty(a->format),
                                or_empty(a->title),
                                or_empty(a->source.file),
                                or_empty(a->came_from.what),
                                or_empty(a->call.forward.file)};
    const char *const right[] = {b->kernel,
                                 b->kind,
                                 or_empty(b->format),
                                 or_empty(b->title),
                                 or_empty(b->source.file),
                                 or_empty(b->came_from.what),
                                 or_empty(b->call.forward.file)};
    for (size_t i = 0; i < COUNT(left); i++) {
        int difference = strcmp(left[i], right[i]);
        if (difference)
            return difference;
    }
    int related = compare_related(a, b);
    if (related)
        return related;
    int position = compare_positions(a, b);
    return position ? position : findings_compare_callers(a, b);
}

/* Findings arrive in the order of their events, which their addresses keep. */
static int by_time(const void *left, const void *right)
{
    const Finding *a = *(Finding *const *)left, *b = *(Finding *const *)right;
    if ((a->severity == SEVERITY_NOTE) != (b->severity == SEVERITY_NOTE))
        return order(a->severity, b->severity);
    if (a->cost != b->cost)
        return a->cost > b->cost ? -1 : 1;
    return a->launch != b->launch ? order(a->launch, b->launch) : order((uintptr_t)a, (uintptr_t)b);
}

void finding_add_fate(Job *job, Finding *finding, const Fate *fate)
{
    enum {
        FATES_OF_A_KIND = 4
    };
    unsigned alike = 0;
    Fate *inferred = NULL;
    VEC_EACH (known, &finding->fates) {
        if (strcmp(known->fate, fate->fate) != 0 ||
            strcmp(or_empty(known->by), or_empty(fate->by)) != 0)
            continue;
        bool same_place = fate->source.file
                              ? known->source.line == fate->source.line &&
                                    !strcmp(or_empty(known->source.file), fate->source.file)
                              : !strcmp(or_empty(known->kernel), or_empty(fate->kernel));
        if (same_place) {
            if (known->is_inferred && !fate->is_inferred)
                *known = *fate;
            return;
        }
        alike++;
        inferred = known->is_inferred ? known : inferred;
    }
    if (alike < FATES_OF_A_KIND)
        *VEC_ADD(job, &finding->fates) = *fate;
    else if (inferred && !fate->is_inferred)
        *inferred = *fate;
}

/* Keeps `count` findings in a new order. `successors` gives, by old index, the old finding that
   stands for each, or null. */
static void reorder(Job *job, Report *report, Finding *const *kept, size_t count,
                    Finding *const *successors)
{
    const Finding *old = report->findings.items;
    size_t *places = NEW(job, size_t, report->findings.count);
    for (size_t i = 0; i < count; i++)
        places[kept[i] - old] = i + 1;
    report->findings = (__typeof__(report->findings)){0};
    for (size_t i = 0; i < count; i++) {
        Finding finding = *kept[i];
        const Finding *cause = finding.cause ? successors[finding.cause - 1] : NULL;
        finding.cause = cause && cause != kept[i] ? places[cause - old] : 0;
        *VEC_ADD(job, &report->findings) = finding;
    }
}

static Figure *find_figure(const Finding *finding, const char *name)
{
    VEC_EACH (figure, &finding->figures) {
        if (!strcmp(figure->name, name))
            return figure;
    }
    return NULL;
}

Figure *finding_figure(Job *job, Finding *finding, const char *name)
{
    Figure *figure = find_figure(finding, name);
    if (!figure)
        *(figure = VEC_ADD(job, &finding->figures)) = (Figure){name};
    return figure;
}

void finding_absorb(Job *job, Finding *first, const Finding *other)
{
    first->severity = MIN(first->severity, other->severity);
    first->count += other->count;
    first->cost += other->cost;
    if (first->cost && !first->ranks.count)
        first->launch = MIN(first->launch, other->launch);
    VEC_EACH (figure, &other->figures) {
        Figure *sum = figure->adds ? find_figure(first, figure->name) : NULL;
        if (sum)
            sum->count += figure->count;
    }
    first->last_step = MAX(finding_last_step(first), finding_last_step(other));
    first->is_inferred &= other->is_inferred;
    first->count_is_exact &= other->count_is_exact;
    first->is_provisional &= other->is_provisional;
    VEC_EACH (fate, &other->fates)
        finding_add_fate(job, first, fate);
    VEC_EACH (place, &other->related)
        add_related(job, first, *place);
}

void report_sort_findings(Job *job, Report *report, int (*compare)(const void *, const void *))
{
    size_t count = report->findings.count;
    Finding **sorted = NEW(job, Finding *, count), **selves = NEW(job, Finding *, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = selves[i] = &report->findings.items[i];
    qsort(sorted, count, sizeof(Finding *), compare);
    reorder(job, report, sorted, count, selves);
}

void report_merge_findings(Job *job, Report *report)
{
    size_t count = report->findings.count, kept = 0;
    Finding **sorted = NEW(job, Finding *, count), **successors = NEW(job, Finding *, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &report->findings.items[i];
    qsort(sorted, count, sizeof(Finding *), by_time);
    const size_t *firsts = findings_group(job, sorted, count);
    for (size_t i = 0; i < count; i++) {
        successors[sorted[i] - report->findings.items] = sorted[firsts[i]];
        if (firsts[i] != i)
            finding_absorb(job, sorted[firsts[i]], sorted[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (firsts[i] == i)
            sorted[kept++] = sorted[i];
    qsort(sorted, kept, sizeof(Finding *), by_time);
    reorder(job, report, sorted, kept, successors);
}

void report_drop_findings(Job *job, Report *report, const bool *drop)
{
    size_t count = report->findings.count, kept = 0;
    Finding **rest = NEW(job, Finding *, count), **successors = NEW(job, Finding *, count);
    for (size_t i = 0; i < count; i++)
        if (!drop[i])
            rest[kept++] = successors[i] = &report->findings.items[i];
    reorder(job, report, rest, kept, successors);
}

void histogram_count(Job *job, Histogram *histogram, int exponent, uint64_t count)
{
    size_t at = 0;
    while (at < histogram->bins.count && histogram->bins.items[at].exponent < exponent)
        at++;
    if (at == histogram->bins.count || histogram->bins.items[at].exponent != exponent) {
        Bin *last = VEC_ADD(job, &histogram->bins), *place = &histogram->bins.items[at];
        memmove(place + 1, place, (size_t)(last - place) * sizeof *place);
        *place = (Bin){exponent, 0};
    }
    histogram->bins.items[at].count += count;
}

size_t report_count(const Report *report, Severity severity)
{
    size_t count = 0;
    VEC_EACH (finding, &report->findings)
        count += finding->severity == severity;
    return count;
}
