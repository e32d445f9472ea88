#include "report/render/sarif.h"

#include "report/document/tools.h"
#include "report/render/assessment.h"
#include "report/render/inlined.h"
#include "report/render/trail.h"
#include "report/render/uri.h"

#include <stdlib.h>
#include <zlib.h>

#define SCHEMA_URI                                                                                 \
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "%SRCROOT%"

enum {
    MOST_RESULTS = 25000, /* GitHub refuses a run with more */
    /* It takes 10 MB after gzip, and an upload makes a third more of that by base64. */
    MOST_COMPRESSED_BYTES = 7000000,
    MOST_NOTIFICATIONS = 1000,
    MOST_FRAMES = 100,
    LONGEST_TEXT = 8192
};

typedef struct {
    Job *job;
    const json_t *document;
    json_t *seen; /* how often each fingerprint has come */
    size_t most_results;
} Sarif;

static const char *inert(Job *job, const char *text)
{
    size_t length = strnlen(text, LONGEST_TEXT), size = 4 * length + 2;
    char *shown = NEW(job, char, size);
    FILE *out = fmemopen(shown, size, "w");
    if (!out)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    write_inert_part(out, text, length);
    fclose(out);
    return shown;
}

/* Even in plain text, {0} is a placeholder and [text](target) a link. */
static json_t *message(Job *job, const char *text)
{
    text = inert(job, text);
    bool has_link = strstr(text, "](");
    char *escaped = NEW(job, char, 2 * strlen(text) + 1), *end = escaped;
    for (; *text; *end++ = *text++) {
        if (*text == '{' || *text == '}')
            *end++ = *text;
        else if (has_link && strchr("[]\\", *text))
            *end++ = '\\';
    }
    return json_pack("{ss}", "text", escaped);
}

static json_t *physical_location(const Sarif *s, SourceLine source)
{
    const char *uri = uri_of_file(s->job, s->document, source.file);
    const char *text = source_text(s->document, source);
    return json_pack("{s{ss ss*} s{sI so*}}", "artifactLocation", "uri", uri, "uriBaseId",
                     uri_is_relative(uri) ? ROOT_ID : NULL, "region", "startLine",
                     (json_int_t)MAX(source.line, 1), "snippet",
                     text ? json_pack("{ss}", "text", inert(s->job, text)) : NULL);
}

/* Code scanning refuses a place without a file, so the host's line or the program stands in. */
static SourceLine nearest_source(const Sarif *s, const json_t *finding)
{
    if (place_source(finding).file)
        return place_source(finding);
    FIELD_EACH (frame, finding, "host_stack") {
        if (place_source(frame).file)
            return place_source(frame);
    }
    const json_t *caller = json_array_get(json_object_get(finding, "host_stack"), 0);
    const json_t *word = json_array_get(json_object_get(s->document, "command"), 0);
    return (SourceLine){
        field_text_or(caller, "object", json_string_length(word) ? json_string_value(word) : "-")};
}

/* `function` and `text` may be null. */
static json_t *location(const Sarif *s, SourceLine source, const char *function, const char *text)
{
    json_t *logical = function ? json_pack("[{ss ss}]", "fullyQualifiedName",
                                           inert(s->job, function), "kind", "function")
                               : NULL;
    return json_pack("{so* so* so*}", "physicalLocation",
                     source.file ? physical_location(s, source) : NULL, "logicalLocations", logical,
                     "message", text ? message(s->job, text) : NULL);
}

static const char *step_text(Job *job, const TrailStep *step)
{
    const char *doubt = step->doubt;
    if (step->kind == STEP_PLACE && step->detail)
        return job_format(job, "%.1000s", step->detail);
    return job_format(job, "%.200s%s%.1000s%s%s", step->title, step->detail ? ": " : "",
                      step->detail ? step->detail : "", doubt ? ", " : "", doubt ? doubt : "");
}

static json_t *step_location(const Sarif *s, const json_t *finding, const TrailStep *step)
{
    SourceLine source = place_source(step->place);
    return location(s, source.file ? source : nearest_source(s, finding),
                    field_text_or(step->place, "kernel", NULL),
                    job_format(s->job, "%s%s", step_text(s->job, step),
                               source.file ? "" : " (at no known line)"));
}

static void add_steps(const Sarif *s, const json_t *finding, const Trail *trail, json_t *result)
{
    json_t *related = json_array(), *flow = json_array();
    for (size_t i = 0; i < trail->count; i++) {
        const TrailStep *step = &trail->steps[i];
        if (trail->follows_value)
            json_array_append_new(flow,
                                  json_pack("{so}", "location", step_location(s, finding, step)));
        if (i == trail->own || !place_source(step->place).file)
            continue;
        json_t *place = step_location(s, finding, step);
        json_object_set_new(place, "id", json_of_count(json_array_size(related) + 1));
        json_array_append_new(related, place);
    }
    if (json_array_size(related))
        json_object_set(result, "relatedLocations", related);
    if (json_array_size(flow) > 1)
        json_object_set_new(result, "codeFlows",
                            json_pack("[{s[{sO}]}]", "threadFlows", "locations", flow));
    json_decref(related);
    json_decref(flow);
}

static json_t *stack_json(const Sarif *s, const json_t *place, const char *key, const char *title)
{
    json_t *frames = json_array();
    FIELD_EACH (frame, place, key) {
        const char *object = field_text_or(frame, "object", NULL);
        if (frame_index < MOST_FRAMES)
            json_array_append_new(frames,
                                  json_pack("{so ss*}", "location",
                                            location(s, place_source(frame),
                                                     field_text_or(frame, "function", "?"), NULL),
                                            "module", object ? inert(s->job, object) : NULL));
    }
    return json_pack("{so so}", "message", message(s->job, title), "frames", frames);
}

/* The schema allows no stack twice, so each needs a title of its own. */
static void add_device_stack(const Sarif *s, json_t *all, const json_t *place, const char *title)
{
    if (field_length(place, "device_stack") > 1)
        json_array_append_new(all, stack_json(s, place, "device_stack", title));
}

/* Null if there are none. */
static json_t *stacks(const Sarif *s, const json_t *finding)
{
    json_t *all = job_json(s->job, json_array());
    if (field_length(finding, "host_stack"))
        json_array_append_new(all, stack_json(s, finding, "host_stack", "The host's stack"));
    add_device_stack(s, all, finding, "The device's stack");
    FIELD_EACH (place, finding, "related") {
        if (place_index < MOST_STEPS)
            add_device_stack(s, all, place,
                             job_format(s->job, "The device's stack at related place %zu (%.100s)",
                                        place_index + 1, field_text_or(place, "role", "related")));
    }
    return json_array_size(all) ? json_incref(all) : NULL;
}

static void add_sentence(Job *job, Buffer *text, const char *sentence)
{
    if (!sentence || text->count >= LONGEST_TEXT)
        return;
    buffer_append(job, text, "; ", text->count ? 2 : 0);
    buffer_append(job, text, sentence, strnlen(sentence, LONGEST_TEXT));
}

static const char *result_text(Job *job, const json_t *finding, const Trail *trail)
{
    const char *kernel = kernel_label(job, finding), *detail = trail->steps[trail->own].detail;
    Buffer text = {0};
    add_sentence(job, &text,
                 job_format(job, "%s%s%s%s%.1000s", finding_title(job, finding),
                            *kernel ? " in " : "", kernel, detail ? ": " : "",
                            detail ? detail : ""));
    Phrases inlined = inlined_phrases(job, finding, finding, false);
    VEC_EACH (phrase, &inlined)
        add_sentence(job, &text, *phrase);
    if (field_text(finding, "op"))
        add_sentence(job, &text, job_format(job, "in operation %.200s", field_text(finding, "op")));
    add_sentence(job, &text, tensor_text(job, finding));
    for (size_t i = 0; i < trail->count; i++) {
        const TrailStep *step = &trail->steps[i];
        const char *lead = step->kind != STEP_BIRTH ? ""
                           : i < trail->own         ? "caused by "
                                                    : "led to ";
        const char *sentence = job_format(job, "%s%s", lead, step_text(job, step));
        bool is_said = text.count && memmem(text.items, text.count, sentence, strlen(sentence));
        if (i != trail->own && !is_said)
            add_sentence(job, &text, sentence);
    }
    if (trail->steps[trail->own].doubt)
        add_sentence(job, &text,
                     job_format(job, "its cause is %s", trail->steps[trail->own].doubt));
    if (field_is_true(finding, "inferred"))
        add_sentence(job, &text, "this finding is " INFERRED);
    FIELD_EACH (line, finding, "details")
        add_sentence(job, &text, json_string_value(line));
    if (field_length(finding, "ranks"))
        add_sentence(job, &text, job_format(job, "in %s", ranks_text(job, finding, "ranks")));
    if (field_text(finding, "note"))
        add_sentence(job, &text, job_format(job, "only a note: %s", field_text(finding, "note")));
    if (!place_source(finding).file && field_text(finding, "instruction"))
        add_sentence(job, &text,
                     job_format(job, "it has no source line, and is at offset 0x%lx: %s",
                                field_count(finding, "offset"),
                                field_text(finding, "instruction")));
    buffer_append(job, &text, ".", 2);
    return (const char *)text.items;
}

/* It holds while the checkout moves, lines come and go around it, and the run's numbers change. */
static json_t *fingerprint(const Sarif *s, const json_t *finding)
{
    SourceLine source = nearest_source(s, finding);
    const char *uri = uri_of_file(s->job, s->document, source.file);
    const char *line = source_text(s->document, source);
    const char *parts[] = {
        field_text_or(finding, "kind", ""),
        field_text_or(finding, "format", ""),
        field_text_or(finding, "kernel", ""),
        uri_is_relative(uri) ? uri : basename(uri),
        line ? line + strspn(line, " \t") : job_format(s->job, "%u", source.line),
        place_source(finding).file ? "" : field_text_or(finding, "instruction", ""),
    };
    uLong hash = 0;
    for (size_t i = 0; i < COUNT(parts); i++)
        hash = crc32(hash, (const Bytef *)parts[i], (uInt)strnlen(parts[i], LONGEST_TEXT) + 1);
    const char *key = job_format(s->job, "%08lx", hash);
    uint64_t number = field_count(s->seen, key) + 1;
    json_object_set_new(s->seen, key, json_of_count(number));
    const char *value = job_format(s->job, "%s:%lu", key, number);
    /* GitHub reads only the second. */
    return json_pack("{ss ss}", "warpsanPlace/v1", value, "primaryLocationLineHash", value);
}

/* The finding's numbers, under their names in the report. */
static json_t *properties(Job *job, const json_t *finding)
{
    json_t *bag = json_object(), *value;
    const char *key;
    json_object_foreach ((json_t *)finding, key, value) {
        if ((json_is_number(value) || json_is_boolean(value)) && strcmp(key, "tags") != 0)
            json_object_set(bag, inert(job, key), value);
    }
    return bag;
}

static json_t *result_json(const Sarif *s, const Causes *causes, size_t index)
{
    const json_t *finding = json_array_get(causes->findings, index);
    const Trail *trail = trail_of(s->job, causes, index);
    size_t rule = kind_index(finding);
    /* clang-format off */
    json_t *result = json_pack("{ss si ss so s[o] so so* so}",
        "ruleId", kind_at(rule)->id, "ruleIndex", (int)rule,
        "level", severity_name(finding_severity(finding)),
        "message", message(s->job, result_text(s->job, finding, trail)),
        "locations", location(s, nearest_source(s, finding), field_text_or(finding, "kernel", NULL), NULL),
        "partialFingerprints", fingerprint(s, finding),
        "stacks", stacks(s, finding),
        "properties", properties(s->job, finding));
    /* clang-format on */
    add_steps(s, finding, trail, result);
    return result;
}

/* The gravest first, since the last may be left out. */
static json_t *results_json(const Sarif *s)
{
    Causes causes = causes_open(s->job, s->document);
    json_t *results = json_array();
    for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_NOTE; severity++) {
        FIELD_EACH (finding, s->document, "findings") {
            if (finding_severity(finding) != severity ||
                json_array_size(results) == s->most_results)
                continue;
            Job scratch = {0};
            json_array_append_new(results, result_json(&(Sarif){&scratch, s->document, s->seen},
                                                       &causes, finding_index));
            job_release(&scratch);
        }
    }
    return results;
}

static void notify(Job *job, json_t *all, const char *id, const char *level, const char *text)
{
    if (text && json_array_size(all) < MOST_NOTIFICATIONS)
        json_array_append_new(all,
                              json_pack("{s{ss} ss so}", "descriptor", "id", id, "level", level,
                                        "message", message(job, job_format(job, "%.2000s", text))));
}

static json_t *notifications(const Sarif *s, const Assessment *assessment)
{
    Job *job = s->job;
    const json_t *document = s->document;
    const json_t *coverage = json_object_get(document, "coverage");
    size_t findings = field_length(document, "findings");
    json_t *all = json_array();
    if (!assessment->checked_anything)
        notify(job, all, "nothing-checked", "error", "Nothing was checked.");
    if (findings > s->most_results)
        notify(job, all, "results-left-out", "warning",
               job_format(job, "Only the gravest %zu of %zu findings are listed.", s->most_results,
                          findings));
    VEC_EACH (gap, &assessment->gaps)
        notify(job, all, "gap", "warning", *gap);
    FIELD_EACH (remark, document, "remarks")
        notify(job, all, "remark", "warning", json_string_value(remark));
    FIELD_EACH (kernel, coverage, "unchecked")
        notify(job, all, "unchecked-kernel", "warning",
               job_format(job, "Not checked: %s (%s: %s).", kernel_label(job, kernel),
                          field_text_or(kernel, "reason", "unknown"),
                          field_text_or(kernel, "detail", "no detail")));
    FIELD_EACH (kernel, coverage, "partly_checked") {
        FIELD_EACH (missing, kernel, "missing") {
            if (json_is_string(missing))
                notify(job, all, "partly-checked-kernel", "note",
                       job_format(job, "Not checked in %s: the results of %s.",
                                  kernel_label(job, kernel), json_string_value(missing)));
        }
    }
    return all;
}

/* clang-format off */
static json_t *rules_json(void)
{
    json_t *rules = json_array();
    for (size_t i = 0; i < kind_count(); i++) {
        const KindInfo *kind = kind_at(i);
        json_array_append_new(rules, json_pack("{ss ss s{ss} s{ss} s{ss} s{ss} s{s[s]}}",
            "id", kind->id, "name", kind->name, "shortDescription", "text", kind->summary,
            "fullDescription", "text", kind->meaning, "help", "text", kind->advice,
            "defaultConfiguration", "level", severity_name(kind->severity),
            "properties", "tags", "cuda"));
    }
    return rules;
}

static json_t *run_json(const Sarif *s)
{
    Assessment assessment = assess(s->job, s->document);
    const char *root = uri_of_root(s->job, s->document);
    /* Each tool is a category of its own, or its upload would close the others' alerts. */
    const char *category = job_format(s->job, "warpsan/%.100s/", field_text_or(s->document, "tool", "report"));
    return json_pack("{s{s{ss ss so}} s{ss} s{s{ss* s{ss}}} s[{sb so}] so}",
        "tool", "driver", "name", "warpsan", "semanticVersion", WARPSAN_VERSION, "rules", rules_json(),
        "automationDetails", "id", inert(s->job, category),
        "originalUriBaseIds", ROOT_ID, "uri", root, "description", "text", "The checkout",
        "invocations", "executionSuccessful", assessment.checked_anything && !assessment.lost_findings,
            "toolExecutionNotifications", notifications(s, &assessment),
        "results", results_json(s));
}
/* clang-format on */

/* The text for the caller to free, or null. */
static char *sarif_text(const json_t *document, size_t most_results, size_t *size)
{
    Job job = {0};
    Sarif s = {&job, document, json_object(), most_results};
    json_t *log =
        json_pack("{ss ss s[o]}", "$schema", SCHEMA_URI, "version", "2.1.0", "runs", run_json(&s));
    char *text = NULL;
    FILE *out = open_memstream(&text, size);
    bool written = out && write_json(log, out);
    if ((out && fclose(out)) || !written) {
        free(text);
        text = NULL;
    }
    json_decref(log);
    json_decref(s.seen);
    job_release(&job);
    return text;
}

/* At the fastest level, since an upload's is at least as thorough. */
static size_t compressed_size(const char *text, size_t size)
{
    uLongf length = compressBound(size);
    Bytef *packed = malloc(length);
    if (!packed || compress2(packed, &length, (const Bytef *)text, size, Z_BEST_SPEED) != Z_OK)
        length = size;
    free(packed);
    return length;
}

bool sarif_write(const json_t *document, FILE *out)
{
    size_t results = MIN(field_length(document, "findings"), MOST_RESULTS), size, packed;
    char *text;
    while ((text = sarif_text(document, results, &size)) && results &&
           size > MOST_COMPRESSED_BYTES &&
           (packed = compressed_size(text, size)) > MOST_COMPRESSED_BYTES) {
        free(text);
        results = results * (MOST_COMPRESSED_BYTES - MOST_COMPRESSED_BYTES / 20) / packed;
    }
    bool written = text && fwrite(text, 1, size, out) == size;
    free(text);
    return written;
}
