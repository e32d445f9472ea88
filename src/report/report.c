#include "report/report.h"

#include "base/demangle.h"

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

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* One source line is one finding, however often the compiler has unrolled it. */
static int compare_places(const Finding *a, const Finding *b)
{
    const char *const left[] = {a->kernel, a->kind, a->format,
                                a->source.file ? a->source.file : ""};
    const char *const right[] = {b->kernel, b->kind, b->format,
                                 b->source.file ? b->source.file : ""};
    for (size_t i = 0; i < COUNT(left); i++) {
        int difference = strcmp(left[i], right[i]);
        if (difference)
            return difference;
    }
    if (a->source.file)
        return order(a->source.line, b->source.line);
    return a->offset != b->offset ? order(a->offset, b->offset)
                                  : strcmp(a->instruction, b->instruction);
}

/* Findings arrive in the order of their events, which their addresses keep. */
static int by_time(const void *left, const void *right)
{
    const Finding *a = *(Finding *const *)left, *b = *(Finding *const *)right;
    return a->launch != b->launch ? order(a->launch, b->launch) : order((uintptr_t)a, (uintptr_t)b);
}

static int by_place(const void *left, const void *right)
{
    int difference = compare_places(*(Finding *const *)left, *(Finding *const *)right);
    return difference ? difference : by_time(left, right);
}

void report_merge_findings(Job *job, Report *report)
{
    size_t count = report->findings.count, kept = 0;
    Finding **sorted = NEW(job, Finding *, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &report->findings.items[i];
    qsort(sorted, count, sizeof(Finding *), by_place);
    for (size_t i = 0; i < count; i++) {
        if (!kept || compare_places(sorted[kept - 1], sorted[i])) {
            sorted[kept++] = sorted[i];
            continue;
        }
        sorted[kept - 1]->count += sorted[i]->count;
        sorted[kept - 1]->count_is_exact &= sorted[i]->count_is_exact;
    }
    qsort(sorted, kept, sizeof(Finding *), by_time);
    report->findings = (__typeof__(report->findings)){0};
    for (size_t i = 0; i < kept; i++)
        *VEC_ADD(job, &report->findings) = *sorted[i];
}

size_t report_count(const Report *report, Severity severity)
{
    size_t count = 0;
    VEC_EACH (finding, &report->findings)
        count += finding->severity == severity;
    return count;
}
