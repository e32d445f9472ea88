#include "report/document/coverage.h"

#include "report/document/validate/schema.h"

enum {
    MOST_GAPS = 32
};

static bool is_skipped(const json_t *kernel)
{
    return field_equals(kernel, "reason", "skipped");
}

static uint64_t unchecked_launches(const json_t *kernel)
{
    return is_skipped(kernel) ? 0 : field_count(kernel, "launches");
}

static uint64_t excess(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

/* A kernel with one unchecked launch counts as unchecked, whatever its other launches were. */
bool coverage_has_checked_launch(const json_t *coverage)
{
    uint64_t left =
        excess(field_count(coverage, "launches"), field_count(coverage, "skipped_launches"));
    FIELD_EACH (kernel, coverage, "unchecked")
        left = excess(left, unchecked_launches(kernel));
    return left || field_count(coverage, "checked");
}

size_t coverage_skipped_kernels(const json_t *coverage)
{
    size_t count = 0;
    FIELD_EACH (kernel, coverage, "unchecked")
        count += is_skipped(kernel);
    return count;
}

json_t *coverage_gaps(Job *job, const json_t *coverage)
{
    json_t *gaps = job_json(job, json_object());
    FIELD_EACH (kernel, coverage, "partly_checked") {
        FIELD_EACH (gap, kernel, "missing") {
            uint64_t count = field_count(json_object_get(gaps, json_string_value(gap)), "kernels");
            field_set(gaps, json_string_value(gap),
                      json_pack("{sO so}", "missing", gap, "kernels", json_of_count(count + 1)));
        }
    }
    json_t *list = job_json(job, list_of_values(gaps));
    list_sort(job, list, NAMES("missing"));
    return list;
}

static const FieldRule checked_fields[] = {{"kernel", HOLDS_TEXT, ABSENT_REFUSED},
                                           {"all_launches", HOLDS_COUNT},
                                           {"skipped_launches", HOLDS_COUNT, ABSENT_STAYS},
                                           {0}};

static const FieldRule unchecked_fields[] = {{"kernel", HOLDS_TEXT, ABSENT_REFUSED},
                                             {"all_launches", HOLDS_COUNT},
                                             {"skipped_launches", HOLDS_COUNT, ABSENT_STAYS},
                                             {"reason", HOLDS_TEXT, ABSENT_REFUSED},
                                             {"detail", .fallback = "no more is known"},
                                             {"launches", HOLDS_COUNT},
                                             {0}};

static const FieldRule partly_fields[] = {
    {"kernel", HOLDS_TEXT, ABSENT_REFUSED}, {"missing", .most = MOST_GAPS}, {0}};

static const FieldRule coverage_fields[] = {
    {"kernels", HOLDS_NUMBER},
    {"checked", HOLDS_NUMBER},
    {"unchecked", HOLDS_OBJECT, .most = MOST_SAVED_ITEMS, unchecked_fields},
    {"partly_checked", HOLDS_OBJECT, .most = MOST_SAVED_ITEMS, partly_fields},
    {"launches", HOLDS_COUNT},
    {"skipped_launches", HOLDS_COUNT},
    {"checked_kernels", HOLDS_OBJECT, .most = MOST_SAVED_ITEMS, checked_fields},
    {0}};

static void raise_to(json_t *object, const char *key, uint64_t least)
{
    if (field_count(object, key) < least)
        field_set(object, key, json_of_count(least));
}

/* An older report names a checked kernel only if it has gaps. */
static void name_partly_checked(Job *job, const json_t *coverage)
{
    json_t *names = job_json(job, json_object());
    json_t *checked = json_object_get(coverage, "checked_kernels");
    EACH_ITEM (kernel, field_length(coverage, "partly_checked") ? checked : NULL)
        field_set(names, field_text(kernel, "kernel"), json_true());
    FIELD_EACH (kernel, coverage, "partly_checked") {
        const char *name = field_text(kernel, "kernel");
        if (!field_is_true(names, name))
            json_array_append_new(checked, json_pack("{ss si}", "kernel", name, "all_launches", 0));
    }
}

/* No total is below what the named kernels come to. */
static void settle_launches(json_t *coverage)
{
    uint64_t launches = 0, skipped = 0;
    FIELD_EACH (kernel, coverage, "unchecked") {
        raise_to(kernel, "all_launches", field_count(kernel, "launches"));
        if (is_skipped(kernel))
            raise_to(kernel, "skipped_launches", field_count(kernel, "launches"));
    }
    for (const char *const *list = NAMES("unchecked", "checked_kernels"); *list; list++) {
        FIELD_EACH (kernel, coverage, *list) {
            launches += field_count(kernel, "all_launches");
            skipped += field_count(kernel, "skipped_launches");
        }
    }
    raise_to(coverage, "skipped_launches", skipped);
    raise_to(coverage, "launches",
             launches + excess(field_count(coverage, "skipped_launches"), skipped));
}

void coverage_validate(Job *job, json_t *document)
{
    json_t *coverage = json_object_get(document, "coverage");
    if (!json_is_object(coverage))
        fail(job, REASON_DAMAGED_IMAGE, "it has no `coverage`");
    fields_validate(job, coverage, coverage_fields);
    if (json_array_size(coverage_gaps(job, coverage)) > MOST_GAPS)
        fail(job, REASON_TOO_LARGE, "`missing` has more than %d different texts", MOST_GAPS);
    name_partly_checked(job, coverage);
    raise_to(coverage, "checked", field_length(coverage, "checked_kernels"));
    uint64_t kernels = field_count(coverage, "checked") + field_length(coverage, "unchecked");
    if (field_count(coverage, "kernels") > kernels)
        fail(job, REASON_DAMAGED_IMAGE,
             "`coverage` has kernels that are neither checked nor named as unchecked");
    raise_to(coverage, "kernels", kernels);
    settle_launches(coverage);
}

CoverageSum coverage_sum_open(Job *job)
{
    return (CoverageSum){job_json(job, json_pack("{si si}", "launches", 0, "skipped_launches", 0)),
                         job_json(job, json_object()), job_json(job, json_object())};
}

/* What is said of a kernel comes from the first report in which it is gravest. */
static int gravity(const json_t *kernel)
{
    return is_skipped(kernel) ? -1 : field_text(kernel, "reason") != NULL;
}

static void add_kernel(json_t *kernels, json_t *kernel)
{
    const char *name = field_text(kernel, "kernel");
    json_t *sum = json_object_get(kernels, name);
    uint64_t all = field_count(sum, "all_launches") + field_count(kernel, "all_launches");
    uint64_t skipped =
        field_count(sum, "skipped_launches") + field_count(kernel, "skipped_launches");
    uint64_t unchecked = unchecked_launches(sum) + unchecked_launches(kernel);
    if (!sum || gravity(kernel) > gravity(sum))
        sum = field_set(kernels, name, json_copy(kernel));
    raise_to(sum, "all_launches", all);
    raise_to(sum, "skipped_launches", skipped);
    raise_to(sum, "launches", is_skipped(sum) ? all : unchecked);
}

static void add_gaps(json_t *partly, const json_t *kernel)
{
    const char *name = field_text(kernel, "kernel");
    json_t *gaps = json_object_get(partly, name);
    gaps = gaps ? gaps : field_set(partly, name, json_object());
    FIELD_EACH (gap, kernel, "missing")
        field_set(gaps, json_string_value(gap), json_incref(gap));
}

void coverage_sum_add(CoverageSum *sum, const json_t *coverage)
{
    fields_add(sum->totals, coverage, NAMES("launches", "skipped_launches"));
    sum->most_kernels = MAX(sum->most_kernels, field_count(coverage, "kernels"));
    FIELD_EACH (kernel, coverage, "unchecked")
        add_kernel(sum->kernels, kernel);
    FIELD_EACH (kernel, coverage, "checked_kernels")
        add_kernel(sum->kernels, kernel);
    FIELD_EACH (kernel, coverage, "partly_checked")
        add_gaps(sum->partly, kernel);
}

json_t *coverage_sum_close(Job *job, const CoverageSum *sum)
{
    json_t *kernels = job_json(job, list_of_values(sum->kernels));
    json_t *unchecked = json_array(), *partly = json_array(), *checked = json_array();
    list_sort(job, kernels, NAMES("kernel"));
    EACH_ITEM (kernel, kernels) {
        json_t *gaps = json_object_get(sum->partly, field_text(kernel, "kernel"));
        json_array_append(gravity(kernel) ? unchecked : checked, kernel);
        if (gaps && !gravity(kernel))
            json_array_append_new(partly,
                                  json_pack("{sO so}", "kernel", json_object_get(kernel, "kernel"),
                                            "missing", list_of_values(gaps)));
    }
    uint64_t count = MAX(sum->most_kernels, json_array_size(kernels));
    json_t *coverage = json_pack("{so so so so}", "kernels", json_of_count(count), "checked",
                                 json_of_count(count - json_array_size(unchecked)), "unchecked",
                                 unchecked, "partly_checked", partly);
    json_object_update(coverage, sum->totals);
    field_set(coverage, "checked_kernels", checked);
    return coverage;
}
