#include "report/coverage.h"

#include <jansson.h>
#include <stdlib.h>
#include <uniconv.h>

enum {
    SCHEMA = 1
};

json_t *json_of_text(const char *bytes)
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
        json_array_append_new(array, json_of_text(items[i]));
    return array;
}

json_t *json_of_count(uint64_t value)
{
    return json_integer((json_int_t)MIN(value, INT64_MAX));
}

static json_t *number_or_null(uint64_t value)
{
    return value ? json_of_count(value) : json_null();
}

static json_t *triple(const uint32_t *values)
{
    return json_pack("[ooo]", json_of_count(values[0]), json_of_count(values[1]),
                     json_of_count(values[2]));
}

static json_t *finding_json(const Finding *f)
{
    /* clang-format off */
    return json_pack("{ss ss ss ss so so so so ss so so so sb ss so so so so s[] s[] s[]}",
        "kind", f->kind, "severity", severity_name(f->severity), "format", f->format,
        "origin", "born", "kernel", json_of_text(f->kernel), "launch", json_of_count(f->launch),
        "replay", number_or_null(f->replay), "offset", json_of_count(f->offset),
        "instruction", f->instruction, "file", json_of_text(f->source.file),
        "line", number_or_null(f->source.line), "count", json_of_count(f->count),
        "count_exact", f->count_is_exact, "operation", f->operation,
        "operands", texts(f->operands.items, f->operands.count), "block", triple(f->block),
        "thread", triple(f->thread), "pid", json_of_count(f->pid), "fates", "related", "host_stack");
    /* clang-format on */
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
        json_of_text(report->device), "command", texts((const char *const *)report->command, words),
        "exit_code", report->exit_code, "signal", number_or_null((uint64_t)report->signal),
        "coverage", coverage_json(report), "remarks",
        texts(report->remarks.items, report->remarks.count), "findings", findings);
    bool written = !json_dumpf(root, out, JSON_INDENT(2)) && fputc('\n', out) != EOF;
    json_decref(root);
    return written;
}
