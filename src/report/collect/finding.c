#include "tools/diverge/report/branches.h"
#include "report/collect/coverage.h"
#include "report/document/excerpts.h"
#include "report/document/merge/incidents.h"
#include "report/render/text/measurements.h"
#include "report/document/ranks.h"
#include "report/document/secrets.h"
#include "tools/fence/report/series.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistr.h>

json_t *json_of_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    uint8_t *valid = (uint8_t *)strdup(bytes), *end = valid + strlen(bytes);
    for (uint8_t *at = valid; at && (at = (uint8_t *)u8_check(at, (size_t)(end - at)));)
        *at = '?';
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

/* Adds `file` and `line` to an object. */
static json_t *at(SourceLine source, json_t *object)
{
    json_object_set_new(object, "file", json_of_text(source.file));
    json_object_set_new(object, "line", number_or_null(source.line));
    return object;
}

#define ARRAY_OF(array, item, vec, element)                                                        \
    json_t *array = json_array(); /* NOLINT(bugprone-macro-parentheses) */                         \
    VEC_EACH (item, vec)                                                                           \
    json_array_append_new(array, element)

/* clang-format off */
static json_t *fate_json(const Fate *fate)
{
    return at(fate->source, json_pack("{ss ss? so so sb ss? sb ss? so so so}",
        "fate", fate->fate, "by", fate->by, "kernel", json_of_text(fate->kernel),
        "launch", json_of_count(fate->launch), "as_nan", fate->as_nan,
        "link", link_name(fate->link), "inferred", fate->is_inferred, "operation", fate->detail,
        "offset", fate->instruction ? json_of_count(fate->offset) : json_null(),
        "instruction", json_of_text(fate->instruction), "sass", json_of_text(fate->sass)));
}

static json_t *frame_json(const HostFrame *frame)
{
    return at(frame->source, json_pack("{so so}",
        "function", json_of_text(frame->function), "object", json_of_text(frame->object)));
}

static json_t *provenance_json(const Provenance *from)
{
    if (!from->what)
        return json_null();
    ARRAY_OF(suspects, suspect, &from->suspects, json_pack("{so so ss}",
        "kernel", json_of_text(suspect->kernel), "launch", json_of_count(suspect->launch),
        "why", suspect->why));
    return at(from->source, json_pack("{ss so so sb so}",
        "what", from->what, "text", json_of_text(from->text), "launches", suspects,
        "inferred", from->is_inferred,
        "address", from->address ? json_sprintf("0x%" PRIx64, from->address) : json_null()));
}

static json_t *related_json(const Related *place)
{
    return at(place->source, json_pack("{so so so so so}",
        "role", json_of_text(place->role), "text", json_of_text(place->text),
        "offset", json_of_count(place->offset), "instruction", json_of_text(place->instruction),
        "sass", json_of_text(place->sass)));
}

static json_t *with_extras(const Extras *extras, json_t *object)
{
    VEC_EACH (extra, extras) {
        if (!json_object_get(object, extra->name))
            json_object_set_new(object, extra->name, json_loads(extra->json, JSON_DECODE_ANY, NULL));
    }
    return object;
}

/* A detail cannot replace a field that every finding has. */
static json_t *with_details(const Finding *f, json_t *object)
{
    json_t *told = json_array();
    json_object_set_new(object, "title", json_of_text(f->title));
    json_object_set_new(object, "details", told);
    json_object_set_new(object, "sass", json_of_text(f->sass));
    if (f->ranks.count) {
        json_object_set_new(object, "rank", json_of_count(f->rank));
        json_object_set_new(object, "ranks", rank_list_json(&f->ranks));
    }
    if (f->cost)
        json_object_set_new(object, "weight", json_real(f->cost));
    if (f->pools_places)
        json_object_set_new(object, "pools_related", json_true());
    if (f->role)
        json_object_set_new(object, "role", json_of_text(f->role));
    VEC_EACH (detail, &f->details) {
        if (detail->name && !json_object_get(object, detail->name))
            json_object_set_new(object, detail->name, json_of_text(detail->value));
        if (detail->text)
            json_array_append_new(told, json_of_text(detail->text));
    }
    VEC_EACH (figure, &f->figures)
        json_object_set_new(object, figure->name,
                            figure->real ? json_real(figure->real) : json_of_count(figure->count));
    return with_extras(&f->extras, object);
}

static json_t *finding_json(const Finding *f)
{
    ARRAY_OF(related, place, &f->related, related_json(place));
    ARRAY_OF(fates, fate, &f->fates, fate_json(fate));
    ARRAY_OF(frames, frame, &f->call.stack, frame_json(frame));
    json_t *cause = !f->cause ? json_null() : json_pack("{so ss? sb}",
        "finding", json_of_count(f->cause - 1), "link", link_name(f->cause_link),
        "inferred", f->cause_is_inferred);
    return with_details(f, json_pack("{so ss ss? ss? so so so so ss? so so so sb so so so so so so so so so so so so so so ss? ss? sb}",
        "kind", json_of_text(f->kind), "severity", severity_name(f->severity), "format", f->format,
        "origin", !f->format ? NULL : f->came_from.what ? "loaded" : "born",
        "kernel", json_of_text(f->kernel),
        "launch", json_of_count(f->launch), "replay", number_or_null(f->replay),
        "offset", json_of_count(f->offset), "instruction", f->instruction,
        "file", json_of_text(f->source.file), "line", number_or_null(f->source.line),
        "count", json_of_count(f->count), "count_exact", f->count_is_exact,
        "operation", json_of_text(f->operation),
        "operands", texts(f->operands.items, f->operands.count),
        "block", triple(f->block), "thread", triple(f->thread), "pid", json_of_count(f->pid),
        "fates", fates, "related", related, "host_stack", frames, "step", number_or_null(f->call.step),
        "last_step", number_or_null(finding_last_step(f)), "module", json_of_text(f->call.module),
        "forward", f->call.forward.file ? at(f->call.forward, json_object()) : json_null(),
        "cause", cause, "came_from", provenance_json(&f->came_from), "note", f->excuse,
        "value", f->value, "inferred", f->is_inferred));
}

static json_t *step_json(const FlowStep *step)
{
    return at(step->source, json_pack("{ss so so ss ss so ss?}",
        "what", step->what, "kernel", json_of_text(step->kernel),
        "launch", json_of_count(step->launch), "format", step->format,
        "instruction", step->instruction,
        "operands", texts(step->operands.items, step->operands.count), "result", step->result));
}

static json_t *histogram_json(const Histogram *histogram)
{
    ARRAY_OF(bins, bin, &histogram->bins, json_pack("[io]", bin->exponent, json_of_count(bin->count)));
    return json_pack("{so ss so so so so}",
        "kernel", json_of_text(histogram->kernel), "format", histogram->format,
        "zeros", json_of_count(histogram->zeros), "subnormals", json_of_count(histogram->subnormals),
        "nonfinite", json_of_count(histogram->nonfinite), "exponents", bins);
}
/* clang-format on */

static json_t *command_json(char *const *command)
{
    Job job = {0};
    json_t *words = json_array();
    for (char **word = secrets_mask(&job, command); *word; word++)
        json_array_append_new(words, json_of_text(*word));
    job_release(&job);
    return words;
}

json_t *report_json(const Report *report)
{
    if (report_is_measurement(report))
        return with_extras(&report->extras,
                           json_pack("{si ss ss?}", "schema", REPORT_SCHEMA, "tool", report->tool,
                                     "device", report->device));
    ARRAY_OF(findings, finding, &report->findings, finding_json(finding));
    ARRAY_OF(flow, step, &report->flow, step_json(step));
    ARRAY_OF(histograms, histogram, &report->histograms, histogram_json(histogram));
    json_t *root = json_pack(
        "{si ss so so so so so so so so so so}", "schema", REPORT_SCHEMA, "tool", report->tool,
        "device", json_of_text(report->device), "command", command_json(report->command),
        "exit_code", report->exit_code < 0 ? json_null() : json_integer(report->exit_code),
        "signal", number_or_null((uint64_t)report->signal), "coverage", coverage_json(report),
        "remarks", texts(report->remarks.items, report->remarks.count), "findings", findings,
        "suppressed", json_of_count(report->suppressed), "flow", flow, "histograms", histograms);
    lapses_add_to_json(report, root);
    json_object_set_new(root, "cut_off", json_boolean(report->is_cut_off));
    json_object_set_new(root, "processes", json_of_count(report->processes));
    json_object_set_new(root, "backtrace", json_boolean(report->shows_stacks));
    ranks_add_to_json(report, root);
    json_object_set_new(root, "sources", excerpts_json(report));
    if (report->lists_branches)
        json_object_set_new(root, "branches", branches_json(report));
    if (report->series)
        json_object_set_new(root, "series", series_json(report->series));
    with_extras(&report->extras, root);
    if (!json_object_get(root, "directory")) /* a saved report keeps its own */
        excerpts_add_folders(report, root);
    return root;
}

/* Jansson escapes every control character but this one. */
static int write_without_delete(const char *text, size_t size, void *out)
{
    for (const char *at; (at = memchr(text, '\x7f', size)); text = at + 1) {
        fprintf(out, "%.*s\\u007F", (int)(at - text), text);
        size -= (size_t)(at + 1 - text);
    }
    return fwrite(text, 1, size, out) < size;
}

bool write_json(const json_t *document, FILE *out)
{
    return !json_dump_callback(document, write_without_delete, out,
                               JSON_INDENT(2) | JSON_ENSURE_ASCII) &&
           fputc('\n', out) != EOF;
}

bool report_write_json(const Report *report, FILE *out)
{
    json_t *root = report_json(report);
    bool written = write_json(root, out);
    json_decref(root);
    return written;
}
