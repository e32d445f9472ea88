#include "report/document/validate/saved.h"

#include "report/document/coverage.h"
#include "report/document/findings.h"
#include "report/document/lapses.h"
#include "report/document/ranks.h"
#include "report/document/secrets.h"
#include "report/document/tools.h"
#include "report/document/validate/saved_finding.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Before the parser, so that no memory is spent on what will be refused. */
static void check_shape(Job *job, Bytes text)
{
    size_t depth = 0, items[DEEPEST_SAVED_REPORT + 1] = {0};
    bool is_quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '"') {
            is_quoted = !is_quoted;
        } else if (is_quoted) {
            i += byte == '\\';
        } else if (byte == '[' || byte == '{') {
            if (++depth > DEEPEST_SAVED_REPORT)
                fail(job, REASON_TOO_LARGE, "it is nested deeper than the limit of %d levels",
                     DEEPEST_SAVED_REPORT);
            items[depth] = 1;
        } else if (byte == ']' || byte == '}') {
            depth -= depth > 0;
        } else if (byte == ',' && depth && ++items[depth] > MOST_SAVED_ITEMS) {
            fail(job, REASON_TOO_LARGE, "a list in it has more items than the limit of %d",
                 MOST_SAVED_ITEMS);
        }
    }
}

static void check_schema(Job *job, const json_t *document)
{
    const json_t *schema = json_object_get(document, "schema");
    if (!schema)
        fail(job, REASON_DAMAGED_IMAGE, "it is no report of warpsan, since it has no `schema`");
    if (json_integer_value(schema) < 1)
        fail(job, REASON_DAMAGED_IMAGE, "`schema` must hold a whole number, such as 1");
    if (json_integer_value(schema) > REPORT_SCHEMA)
        fail(job, REASON_DAMAGED_IMAGE,
             "it has schema %lld, from a newer warpsan; version " WARPSAN_VERSION
             " reads schema %d",
             json_integer_value(schema), REPORT_SCHEMA);
}

static void check_size(Job *job, json_t *ranks)
{
    if (field_count(ranks, "size") > MOST_RANKS)
        fail(job, REASON_TOO_LARGE, "its job has more ranks than the limit of %d", MOST_RANKS);
}

static void check_sources(Job *job, json_t *files)
{
    json_t *lines, *text;
    const char *name, *number;
    json_object_foreach (files, name, lines) {
        json_object_foreach (lines, number, text) {
            if (!json_is_string(text))
                fail(job, REASON_DAMAGED_IMAGE, "`sources` must hold text");
        }
    }
}

/* clang-format off */
static const FieldRule head_fields[] = {{"tool", HOLDS_TEXT, ABSENT_REFUSED}, {"device"}, {0}};

static const FieldRule ranks_fields[] = {
    {"size", HOLDS_NUMBER, ABSENT_NULL}, {"reported", HOLDS_RANK, .most = MOST_RANKS},
    {"cut_off", HOLDS_RANK, .most = MOST_RANKS}, {"unchecked", HOLDS_RANK, .most = MOST_RANKS}, {0}};

static const FieldRule run_fields[] = {
    {"command", .most = MOST_SAVED_ITEMS}, {"remarks", .most = MOST_SAVED_ITEMS},
    {"exit_code", HOLDS_NUMBER, ABSENT_NULL}, {"signal", HOLDS_NUMBER, ABSENT_NULL},
    {"incomplete", HOLDS_FLAG}, {"incomplete_reasons", .most = MOST_SAVED_ITEMS},
    {"cut_off", HOLDS_FLAG}, {"backtrace", HOLDS_FLAG},
    {"suppressed", HOLDS_COUNT}, {"processes", HOLDS_NUMBER},
    {"ranks", HOLDS_OBJECT, ABSENT_STAYS, .fields = ranks_fields, check_size},
    {"run", HOLDS_TEXT, ABSENT_STAYS}, {"part_of", HOLDS_TEXT, ABSENT_STAYS},
    {"findings", HOLDS_OBJECT, ABSENT_STAYS, MOST_SAVED_ITEMS, .complete = finding_validate},
    {"sources", HOLDS_OBJECT, ABSENT_STAYS, .complete = check_sources},
    {"coverage", HOLDS_OBJECT}, {0}};
/* clang-format on */

static void relate_findings(Job *job, json_t *document)
{
    const json_t *findings = json_object_get(document, "findings");
    if (!json_is_array(findings))
        fail(job, REASON_DAMAGED_IMAGE, "it has no `findings`");
    EACH_ITEM (finding, findings) {
        if (field_is_given(finding, "cause") && !finding_cause(findings, finding_index))
            fail(job, REASON_DAMAGED_IMAGE, "a `cause` names no other finding");
        if (field_count(finding, "pid") != field_count(json_array_get(findings, 0), "pid") &&
            field_count(document, "processes") < 2)
            field_set(document, "processes", json_integer(2));
    }
}

/* Not every version has masked it. */
static void mask_command(Job *job, json_t *words)
{
    char **command = NEW(job, char *, json_array_size(words) + 1);
    EACH_ITEM (word, words)
        command[word_index] = job_format(job, "%s", json_string_value(word));
    json_array_clear(words);
    for (char **word = secrets_mask(job, command); *word; word++)
        json_array_append_new(words, json_of_text(*word));
}

static void validate_run(Job *job, json_t *document)
{
    if (!json_object_get(document, "exit_code"))
        field_set(document, "exit_code", json_integer(0));
    if (!json_object_get(document, "cut_off"))
        field_set(document, "cut_off", json_boolean(field_count(document, "signal")));
    fields_validate(job, document, run_fields);
    relate_findings(job, document);
    EACH_SECTION (section) {
        if (section->field.name)
            field_validate(job, document, &section->field);
    }
    coverage_validate(job, document);
    mask_command(job, json_object_get(document, "command"));
    lapses_state(document, lapses_stated(document));
}

json_t *document_read(Job *job, Bytes text)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (text.size > LARGEST_SAVED_REPORT)
        fail(job, REASON_TOO_LARGE, "it is larger than the limit of %d MiB",
             LARGEST_SAVED_REPORT >> 20);
    if (text.size >= mark && !memcmp(text.data, BYTE_ORDER_MARK, mark))
        text = (Bytes){text.data + mark, text.size - mark};
    if (!text.size)
        fail(job, REASON_DAMAGED_IMAGE, "it is empty");
    check_shape(job, text);
    json_error_t error;
    json_t *document = job_json(job, json_loadb((const char *)text.data, text.size, 0, &error));
    if (!document)
        fail(job, REASON_DAMAGED_IMAGE, "it is not JSON: line %d: %s", error.line, error.text);
    check_schema(job, document);
    fields_validate(job, document, head_fields);
    if (!is_measurement(document))
        validate_run(job, document);
    return document;
}
