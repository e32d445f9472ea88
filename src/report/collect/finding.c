#include "report/collect/finding.h"

#include "report/document/findings.h"
#include "report/document/merge/incidents.h"

#include <inttypes.h>

void finding_take_place(Finding *finding, Related place)
{
    finding->role = place.role;
    finding->operation = place.text;
    finding->source = place.source;
    finding->offset = place.offset;
    finding->instruction = place.instruction;
    finding->sass = place.sass;
    finding->device_stack = place.device_stack;
}

static const char *link_name(Link link)
{
    return (const char *const[]){NULL, "address", "allocation", "order"}[link];
}

json_t *json_of_list(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_of_bytes(texts[i]));
    return array;
}

static json_t *triple(const uint32_t *values)
{
    return json_pack("[ooo]", json_of_count(values[0]), json_of_count(values[1]),
                     json_of_count(values[2]));
}

json_t *with_source(SourceLine source, json_t *object)
{
    field_set(object, "file", json_of_bytes(source.file));
    field_set(object, "line", json_of_count_or_null(source.line));
    return object;
}

#define ARRAY_OF(array, item, vec, element)                                                        \
    json_t *array = json_array(); /* NOLINT(bugprone-macro-parentheses) */                         \
    VEC_EACH (item, vec)                                                                           \
    json_array_append_new(array, element)

/* clang-format off */
static json_t *fate_json(const Fate *fate)
{
    return with_source(fate->source, json_pack("{ss ss? so so sb ss? sb ss? so so so}",
        "fate", fate->fate, "by", fate->by, "kernel", json_of_bytes(fate->kernel),
        "launch", json_of_count(fate->launch), "as_nan", fate->as_nan,
        "link", link_name(fate->link), "inferred", fate->is_inferred, "operation", fate->detail,
        "offset", fate->instruction ? json_of_count(fate->offset) : json_null(),
        "instruction", json_of_bytes(fate->instruction), "sass", json_of_bytes(fate->sass)));
}

static json_t *frame_json(const HostFrame *frame)
{
    return with_source(frame->source, json_pack("{so so}",
        "function", json_of_bytes(frame->function), "object", json_of_bytes(frame->object)));
}

static json_t *provenance_json(const Provenance *from)
{
    if (!from->what)
        return json_null();
    ARRAY_OF(suspects, suspect, &from->suspects, json_pack("{so so ss}",
        "kernel", json_of_bytes(suspect->kernel), "launch", json_of_count(suspect->launch),
        "why", suspect->why));
    return with_source(from->source, json_pack("{ss so so sb so}",
        "what", from->what, "text", json_of_bytes(from->text), "launches", suspects,
        "inferred", from->is_inferred,
        "address", from->address ? json_sprintf("0x%" PRIx64, from->address) : json_null()));
}

static json_t *device_stack_json(const DeviceStack *stack)
{
    ARRAY_OF(frames, frame, stack, with_source(frame->source, json_pack("{so sb}",
        "function", json_of_bytes(frame->function), "inlined", frame->is_inlined)));
    return frames;
}

static json_t *element_json(const Element *element)
{
    if (!element->dtype)
        return json_null();
    json_t *shape = json_array(), *index = json_array();
    for (size_t i = 0; i < element->dimensions; i++) {
        json_array_append_new(shape, json_of_count(element->shape[i]));
        json_array_append_new(index, json_of_count(element->index[i]));
    }
    return json_pack("{so so so so sb}", "name", json_of_bytes(element->name), "shape", shape,
        "dtype", json_of_bytes(element->dtype), "index", index, "inferred", element->is_inferred);
}

static json_t *related_json(const Related *place)
{
    return with_source(place->source, json_pack("{so so so so so so}",
        "role", json_of_bytes(place->role), "text", json_of_bytes(place->text),
        "offset", json_of_count(place->offset), "instruction", json_of_bytes(place->instruction),
        "sass", json_of_bytes(place->sass), "device_stack", device_stack_json(&place->device_stack)));
}

/* A detail cannot replace a field that every finding has. */
static json_t *with_details(const Finding *f, json_t *object)
{
    json_t *told = json_array();
    field_set(object, "title", json_of_bytes(f->title));
    field_set(object, "op", json_of_bytes(f->call.op));
    field_set(object, "tensor", element_json(&f->tensor));
    field_set(object, "details", told);
    field_set(object, "sass", json_of_bytes(f->sass));
    field_set(object, "symbol", json_of_bytes(f->symbol));
    field_set(object, "device_stack", device_stack_json(&f->device_stack));
    if (f->cost)
        field_set(object, "weight", json_real(f->cost));
    if (f->pools_places)
        field_set(object, "pools_related", json_true());
    if (f->role)
        field_set(object, "role", json_of_bytes(f->role));
    VEC_EACH (detail, &f->details) {
        if (detail->name && !json_object_get(object, detail->name))
            field_set(object, detail->name, json_of_bytes(detail->value));
        if (detail->text)
            json_array_append_new(told, json_of_bytes(detail->text));
    }
    VEC_EACH (figure, &f->figures)
        field_set(object, figure->name,
                            figure->real ? json_real(figure->real) : json_of_count(figure->count));
    return object;
}

json_t *finding_json(const Finding *f)
{
    ARRAY_OF(related, place, &f->related, related_json(place));
    ARRAY_OF(frames, frame, &f->call.stack, frame_json(frame));
    json_t *fates = json_array();
    VEC_EACH (fate, &f->fates) {
        json_t *object = fate_json(fate);
        fates_add(fates, object);
        json_decref(object);
    }
    json_t *cause = !f->cause ? json_null() : json_pack("{so ss? sb}",
        "finding", json_of_count(f->cause - 1), "link", link_name(f->cause_link),
        "inferred", f->cause_is_inferred);
    return with_details(f, json_pack("{so ss ss? ss? so so so so ss? so so so sb so so so so so so so so so so so so so so ss? ss? sb}",
        "kind", json_of_bytes(f->kind), "severity", severity_name(f->severity), "format", f->format,
        "origin", !f->format ? NULL : f->came_from.what ? "loaded" : "born",
        "kernel", json_of_bytes(f->kernel),
        "launch", json_of_count(f->launch), "replay", json_of_count_or_null(f->replay),
        "offset", json_of_count(f->offset), "instruction", f->instruction,
        "file", json_of_bytes(f->source.file), "line", json_of_count_or_null(f->source.line),
        "count", json_of_count(f->count), "count_exact", f->count_is_exact,
        "operation", json_of_bytes(f->operation),
        "operands", json_of_list(f->operands.items, f->operands.count),
        "block", triple(f->block), "thread", triple(f->thread), "pid", json_of_count(f->pid),
        "fates", fates, "related", related, "host_stack", frames, "step", json_of_count_or_null(f->call.step),
        "last_step", json_of_count_or_null(f->call.step ? MAX(f->call.step, f->last_step) : 0),
        "module", json_of_bytes(f->call.module),
        "forward", f->call.forward.file ? with_source(f->call.forward, json_object()) : json_null(),
        "cause", cause, "came_from", provenance_json(&f->came_from), "note", f->excuse,
        "value", f->value, "inferred", f->is_inferred));
}

/* clang-format on */

static uint64_t position_of(const Finding *finding)
{
    return finding->source.file ? finding->source.line : finding->offset;
}

bool findings_share_place(const Finding *a, const Finding *b)
{
    if (position_of(a) != position_of(b) || strcmp(a->kernel, b->kernel) != 0) /* as most pairs */
        return false;
    Job job = {0};
    json_t *pair[] = {job_json(&job, finding_json(a)), job_json(&job, finding_json(b))};
    bool is_shared = findings_group(&job, pair, COUNT(pair))[1] == 0;
    job_release(&job);
    return is_shared;
}

bool finding_is_suppressed(const Suppressions *suppressions, const Finding *finding)
{
    json_t *object = finding_json(finding);
    bool is_covered = suppressions_match(suppressions, object);
    json_decref(object);
    return is_covered;
}
