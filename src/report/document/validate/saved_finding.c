#include "report/document/validate/saved_finding.h"

#include "report/document/findings.h"
#include "report/document/ranks.h"
#include "report/document/tools.h"

static void complete_doubt(Job *job, json_t *object)
{
    (void)job;
    field_set(object, "inferred", json_boolean(is_inferred(object)));
}

static void complete_fate(Job *job, json_t *fate)
{
    bool has_agent = field_equals(fate, "fate", "killed") || field_equals(fate, "fate", "branch");
    field_fill(fate, &(FieldRule){"by", .fallback = has_agent ? "an operation" : NULL});
    complete_doubt(job, fate);
}

static void complete_provenance(Job *job, json_t *from)
{
    static const char *const texts[][2] = {
        {"kernel", "from memory that one of these launches may have written"},
        {"never-written", "from a new allocation that was never written"},
        {"host-copy", "from the host, by a copy"},
        {"fill", "from memory that was filled"},
    };
    FieldRule text = {"text", .fallback = "from memory whose writer is not known"};
    for (size_t i = 0; i < COUNT(texts); i++)
        if (field_equals(from, "what", texts[i][0]))
            text.fallback = texts[i][1];
    field_validate(job, from, &text);
}

/* clang-format off */
static const FieldRule fate_fields[] = {
    {"fate", HOLDS_TEXT, ABSENT_REFUSED}, {"by"}, {"kernel"}, {"launch", HOLDS_COUNT},
    {"as_nan", HOLDS_FLAG}, {"link"}, {"inferred", HOLDS_FLAG, ABSENT_STAYS}, {"operation"},
    {"offset", HOLDS_NUMBER, ABSENT_NULL}, {"instruction"}, {"sass"}, SOURCE_FIELDS, {0}};

static const FieldRule device_frame_fields[] = {
    {"function"}, {"inlined", HOLDS_FLAG}, SOURCE_FIELDS, {0}};

static const FieldRule related_fields[] = {
    {"role"}, {"text"}, {"offset", HOLDS_NUMBER}, {"instruction"}, {"sass"}, SOURCE_FIELDS,
    {"device_stack", HOLDS_OBJECT, .most = MOST_SAVED_PARTS, device_frame_fields}, {0}};

static const FieldRule tensor_fields[] = {
    {"name"}, {"dtype"}, {"shape", HOLDS_COUNT, .most = MOST_SAVED_PARTS},
    {"index", HOLDS_COUNT, .most = MOST_SAVED_PARTS}, {"inferred", HOLDS_FLAG}, {0}};

static const FieldRule frame_fields[] = {{"function"}, {"object"}, SOURCE_FIELDS, {0}};

static const FieldRule forward_fields[] = {SOURCE_FIELDS, {0}};

static const FieldRule cause_fields[] = {
    {"finding", HOLDS_COUNT}, {"link"}, {"inferred", HOLDS_FLAG, ABSENT_STAYS}, {0}};

static const FieldRule suspect_fields[] = {
    {"kernel", .fallback = "?"}, {"launch", HOLDS_COUNT}, {"why", .fallback = "?"}, {0}};

static const FieldRule provenance_fields[] = {
    {"what", .fallback = "unknown"}, {"inferred", HOLDS_FLAG}, {"address"}, SOURCE_FIELDS,
    {"launches", HOLDS_OBJECT, .most = MOST_SAVED_PARTS, suspect_fields}, {0}};

static const FieldRule finding_fields[] = {
    {"kind", HOLDS_TEXT, ABSENT_REFUSED}, {"severity"}, {"format"}, {"origin"}, {"title"},
    {"kernel", .fallback = ""}, {"launch", HOLDS_COUNT}, {"replay", HOLDS_COUNT, ABSENT_NULL},
    {"offset", HOLDS_NUMBER}, {"instruction"}, {"sass"}, SOURCE_FIELDS, {"pid", HOLDS_NUMBER},
    {"count", HOLDS_COUNT}, {"count_exact", HOLDS_FLAG}, {"inferred", HOLDS_FLAG}, {"note"},
    {"operation"}, {"operands", .most = MOST_SAVED_PARTS}, {"value"},
    {"block", HOLDS_NUMBER, .most = 3}, {"thread", HOLDS_NUMBER, .most = 3},
    {"step", HOLDS_COUNT, ABSENT_NULL}, {"last_step", HOLDS_COUNT, ABSENT_NULL}, {"module"},
    {"fates", HOLDS_OBJECT, .most = MOST_SAVED_PARTS, fate_fields, complete_fate},
    {"related", HOLDS_OBJECT, .most = MOST_SAVED_PARTS, related_fields},
    {"host_stack", HOLDS_OBJECT, .most = MOST_SAVED_PARTS, frame_fields},
    {"device_stack", HOLDS_OBJECT, .most = MOST_SAVED_PARTS, device_frame_fields}, {"symbol"},
    {"op"}, {"tensor", HOLDS_OBJECT, .fields = tensor_fields},
    {"elements", HOLDS_COUNT, ABSENT_STAYS}, {"share", HOLDS_REAL, ABSENT_STAYS},
    {"forward", HOLDS_OBJECT, .fields = forward_fields},
    {"cause", HOLDS_OBJECT, .fields = cause_fields, complete_doubt},
    {"came_from", HOLDS_OBJECT, .fields = provenance_fields, complete_provenance},
    {"details", HOLDS_TEXT, ABSENT_STAYS, MOST_SAVED_PARTS},
    {"rank", HOLDS_NUMBER, ABSENT_STAYS}, {"ranks", HOLDS_RANK, ABSENT_STAYS, MOST_RANKS},
    {"role", HOLDS_TEXT, ABSENT_STAYS}, {"weight", HOLDS_REAL, ABSENT_STAYS},
    {"pools_related", HOLDS_FLAG, ABSENT_STAYS}, {0}};
/* clang-format on */

static bool is_common(const char *name)
{
    const FieldRule *rule = finding_fields;
    while (rule->name && strcmp(rule->name, name) != 0)
        rule++;
    return rule->name;
}

/* The fields that a tool adds. Without `details`, their values are all that the text can give. */
static void validate_own_fields(Job *job, json_t *finding)
{
    json_t *details = NULL, *value;
    if (!field_is_given(finding, "details"))
        details = field_set(finding, "details", json_array());
    const char *name;
    json_object_foreach (finding, name, value) {
        if (json_is_real(value))
            field_validate(job, finding, &(FieldRule){name, HOLDS_REAL});
        else if (details && json_is_string(value) && !is_common(name))
            json_array_append_new(details, json_sprintf("%s: %s", name, json_string_value(value)));
    }
}

/* What older reports leave out. */
static void complete(json_t *finding)
{
    const KindInfo *kind = kind_of(finding);
    const char *title = kind->title ? kind->title : field_text(finding, "kind");
    field_fill(finding, &(FieldRule){"title", .fallback = title});
    if (kind->weight && !field_is_given(finding, "weight") &&
        field_number(finding, kind->weight) > 0)
        field_set(finding, "weight", json_real(field_number(finding, kind->weight)));
    field_set(finding, "last_step", json_of_count_or_null(finding_last_step(finding)));
    if (field_text(finding, "format"))
        field_set(finding, "origin",
                  json_string(field_is_given(finding, "came_from") ? "loaded" : "born"));
    if (field_length(finding, "ranks") &&
        (!field_is_given(finding, "rank") || field_count(finding, "rank") >= MOST_RANKS))
        json_object_set(finding, "rank", field_item(finding, "ranks", 0));
    for (const char *const *key = NAMES("block", "thread"); *key; key++)
        for (size_t axis = field_length(finding, *key); axis < 3; axis++)
            json_array_append_new(json_object_get(finding, *key), json_integer(0));
}

void finding_validate(Job *job, json_t *finding)
{
    if (json_object_size(finding) > MOST_SAVED_PARTS)
        fail(job, REASON_TOO_LARGE, "a finding has more than %d fields", MOST_SAVED_PARTS);
    if (!json_object_get(finding, "count_exact"))
        field_set(finding, "count_exact", json_true());
    if (field_equals(finding, "origin", "loaded") && !field_is_given(finding, "came_from"))
        field_set(finding, "came_from", json_object());
    fields_validate(job, finding, finding_fields);
    if (!field_equals(finding, "severity", severity_name(finding_severity(finding))))
        fail(job, REASON_DAMAGED_IMAGE, "`severity` must hold error, warning or note");
    validate_own_fields(job, finding);
    complete(finding);
    for (const ToolReport *const *tool = tool_reports; *tool; tool++)
        if ((*tool)->upgrade_finding)
            (*tool)->upgrade_finding(job, finding);
}
