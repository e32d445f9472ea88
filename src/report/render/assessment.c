#include "report/render/assessment.h"

#include "report/document/coverage.h"
#include "report/document/lapses.h"
#include "report/document/ranks.h"
#include "report/document/tools.h"

#define GAP(...) (*VEC_ADD(job, &assessment->gaps) = job_format(job, __VA_ARGS__))

static void assess_coverage(Job *job, const json_t *document, Assessment *assessment)
{
    const json_t *coverage = json_object_get(document, "coverage");
    bool checks_nothing = only_rewrites(document);
    uint64_t kernels = field_count(coverage, "kernels");
    uint64_t unchecked = MAX(kernels - MIN(kernels, field_count(coverage, "checked")),
                             field_length(coverage, "unchecked"));
    assessment->checked_anything = !checks_nothing && coverage_has_checked_launch(coverage);
    if (!json_is_integer(json_object_get(coverage, "kernels")) ||
        !json_is_array(json_object_get(coverage, "unchecked")) ||
        !json_is_array(json_object_get(document, "findings"))) {
        GAP("The report does not say what was checked and found.");
        assessment->lost_findings = true;
    }
    if (checks_nothing)
        GAP("warpsan %s rewrites kernels, and checks nothing.", field_text(document, "tool"));
    if (unchecked)
        GAP("%lu of %lu kernels %s.", unchecked, MAX(kernels, unchecked),
            checks_nothing                              ? "ran without being rewritten"
            : field_equals(document, "tool", "inspect") ? "cannot be checked"
                                                        : "ran unchecked");
    if (field_length(coverage, "partly_checked"))
        GAP("In %zu of the checked kernels, some results have no check.",
            field_length(coverage, "partly_checked"));
    if (field_count(coverage, "skipped_launches"))
        GAP("%s left out %lu of %lu launches.", tool_samples(document) ? "Sampling" : "The options",
            field_count(coverage, "skipped_launches"), field_count(coverage, "launches"));
}

static void assess_ranks(Job *job, const json_t *ranks, Assessment *assessment)
{
    size_t reported = field_length(ranks, "reported");
    if (field_length(ranks, "missing"))
        GAP("Missing from the report: %s.", ranks_text(job, ranks, "missing"));
    else if (reported && reported != field_count(ranks, "size"))
        GAP("The report is of %s, in a job of %s ranks.", ranks_text(job, ranks, "reported"),
            field_count(ranks, "size") ? job_format(job, "%lu", field_count(ranks, "size"))
                                       : "an unknown number of");
    if (field_length(ranks, "cut_off"))
        GAP("Cut off: %s.", ranks_text(job, ranks, "cut_off"));
    if (field_length(ranks, "unchecked"))
        GAP("Nothing was checked in %s.", ranks_text(job, ranks, "unchecked"));
    assessment->lost_findings |= field_length(ranks, "missing") || field_length(ranks, "cut_off");
}

Assessment assess(Job *job, const json_t *document)
{
    unsigned lapses = lapses_stated(document);
    Assessment result = {.lost_findings = lapses};
    Assessment *assessment = &result;
    if (lapses)
        GAP("The report is incomplete: %s.", lapses_text(job, lapses));
    assess_coverage(job, document, assessment);
    assess_ranks(job, json_object_get(document, "ranks"), assessment);
    if (field_is_true(document, "cut_off") || field_count(document, "signal")) {
        GAP("The report stops before the program came to its own end.");
        assessment->lost_findings = true;
    }
    return result;
}
