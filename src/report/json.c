#include "report/report.h"

#include <jansson.h>
#include <stdlib.h>
#include <uniconv.h>

enum {
    SCHEMA = 1
};

/* Paths and arguments are bytes, and JSON is text. */
static json_t *text(const char *bytes)
{
    if (!bytes)
        return json_null();
    uint8_t *valid = u8_strconv_from_encoding(bytes, "UTF-8//", iconveh_question_mark);
    json_t *string = json_string((const char *)valid);
    free(valid);
    return string;
}

static json_t *texts(const char *const *items, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, text(items[i]));
    return array;
}

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)MIN(value, INT64_MAX));
}

static json_t *number_or_null(uint64_t value)
{
    return value ? number(value) : json_null();
}

static json_t *triple(const uint32_t *values)
{
    return json_pack("[ooo]", number(values[0]), number(values[1]), number(values[2]));
}

static json_t *finding_json(const Finding *f)
{
    /* clang-format off */
    return json_pack("{ss ss ss ss so so so so ss so so so sb ss so so so so s[] s[] s[]}",
        "kind", f->kind, "severity", severity_name(f->severity), "format", f->format,
        "origin", "born", "kernel", text(f->kernel), "launch", number(f->launch),
        "replay", number_or_null(f->replay), "offset", number(f->offset),
        "instruction", f->instruction, "file", text(f->source.file),
        "line", number_or_null(f->source.line), "count", number(f->count),
        "count_exact", f->count_is_exact, "operation", f->operation,
        "operands", texts(f->operands.items, f->operands.count), "block", triple(f->block),
        "thread", triple(f->thread), "pid", number(f->pid), "fates", "related", "host_stack");
    /* clang-format on */
}

static json_t *coverage_json(const Report *report)
{
    json_t *unchecked = json_array(), *partly = json_array();
    uint64_t launches = 0;
    VEC_EACH (kernel, &report->kernels) {
        launches += kernel->launches;
        if (kernel->failure.reason) {
            json_array_append_new(unchecked,
                                  json_pack("{so ss so so}", "kernel", text(kernel->name), "reason",
                                            reason_name(kernel->failure.reason), "detail",
                                            text(kernel->failure.message), "launches",
                                            number(kernel->unchecked_launches)));
        } else if (kernel->gaps) {
            json_t *missing = json_array();
            for (unsigned bit = 0; report->gap_names[bit]; bit++)
                if (kernel->gaps >> bit & 1)
                    json_array_append_new(missing, text(report->gap_names[bit]));
            json_array_append_new(
                partly, json_pack("{so so}", "kernel", text(kernel->name), "missing", missing));
        }
    }
    return json_pack("{so so so so so si}", "kernels", number(report->kernels.count), "checked",
                     number(report_checked_kernels(report)), "unchecked", unchecked,
                     "partly_checked", partly, "launches", number(launches), "skipped_launches", 0);
}

bool report_write_json(const Report *report, FILE *out)
{
    size_t words = 0;
    while (report->command[words])
        words++;
    json_t *findings = json_array();
    VEC_EACH (finding, &report->findings)
        json_array_append_new(findings, finding_json(finding));
    json_t *root = json_pack(
        "{si ss so so si so so so so}", "schema", SCHEMA, "tool", report->tool, "device",
        text(report->device), "command", texts((const char *const *)report->command, words),
        "exit_code", report->exit_code, "signal", number_or_null((uint64_t)report->signal),
        "coverage", coverage_json(report), "remarks",
        texts(report->remarks.items, report->remarks.count), "findings", findings);
    bool written = !json_dumpf(root, out, JSON_INDENT(2)) && fputc('\n', out) != EOF;
    json_decref(root);
    return written;
}
