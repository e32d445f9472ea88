#include "report/document/validate/saved_finding.h"

#include "base/shell.h"
#include "report/document/ranks.h"
#include "report/document/validate/saved.h"
#include "report/document/validate/schema.h"
#include "report/document/secrets.h"

#include <stdlib.h>

static Link read_link(Job *job, const json_t *object)
{
    const char *const names[] = {NULL, link_name(LINK_ADDRESS), link_name(LINK_ALLOCATION),
                                 link_name(LINK_ORDER)};
    return (Link)saved_choice(job, object, "link", names, COUNT(names), LINK_NONE);
}

/* Older reports have only the link. */
static bool read_inferred(Job *job, const json_t *object)
{
    return json_object_get(object, "inferred") ? saved_flag(job, object, "inferred")
                                               : read_link(job, object) > LINK_ADDRESS;
}

static Fate read_fate(Job *job, const json_t *object)
{
    const char *fate = saved_needed_text(job, object, "fate");
    bool has_agent = !strcmp(fate, "killed") || !strcmp(fate, "branch");
    return (Fate){fate,
                  saved_text_or(job, object, "by", has_agent ? "an operation" : NULL),
                  saved_text(job, object, "operation"),
                  saved_text(job, object, "kernel"),
                  saved_count(job, object, "launch"),
                  saved_source(job, object),
                  read_link(job, object),
                  saved_flag(job, object, "as_nan"),
                  saved_number(job, object, "offset"),
                  saved_text(job, object, "instruction"),
                  saved_text(job, object, "sass"),
                  read_inferred(job, object)};
}

static const char *provenance_text(const char *what)
{
    static const char *const texts[][2] = {
        {"kernel", "from memory that one of these launches may have written"},
        {"never-written", "from a new allocation that was never written"},
        {"host-copy", "from the host, by a copy"},
        {"fill", "from memory that was filled"},
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        if (!strcmp(what, texts[i][0]))
            return texts[i][1];
    return "from memory whose writer is not known";
}

static Provenance read_provenance(Job *job, const json_t *finding)
{
    const json_t *object = saved_object(job, finding, "came_from");
    if (!object && strcmp(saved_text_or(job, finding, "origin", ""), "loaded") != 0)
        return (Provenance){0};
    Provenance from = {saved_text_or(job, object, "what", "unknown")};
    from.text = saved_text_or(job, object, "text", provenance_text(from.what));
    from.address = strtoull(saved_text_or(job, object, "address", ""), NULL, 16);
    from.is_inferred = saved_flag(job, object, "inferred");
    from.source = saved_source(job, object);
    EACH_OBJECT (launch, job, object, "launches", MOST_SAVED_PARTS)
        *VEC_ADD(job, &from.suspects) =
            (Suspect){saved_text_or(job, launch, "kernel", "?"), saved_count(job, launch, "launch"),
                      saved_text_or(job, launch, "why", "?")};
    return from;
}

static HostCall read_call(Job *job, const json_t *object, SourceLine source)
{
    HostCall call = {source, .forward = saved_source(job, saved_object(job, object, "forward")),
                     .module = saved_text(job, object, "module"),
                     .step = saved_count(job, object, "step")};
    EACH_OBJECT (frame, job, object, "host_stack", MOST_SAVED_PARTS)
        *VEC_ADD(job, &call.stack) =
            (HostFrame){saved_text(job, frame, "function"), saved_text(job, frame, "object"),
                        saved_source(job, frame)};
    return call;
}

static void read_triple(Job *job, const json_t *object, const char *name, uint32_t *values)
{
    EACH_ITEM (item, saved_list(job, object, name, 3))
        *values++ = (uint32_t)item_count(job, item, name, UINT32_MAX);
}

/* Older reports have only the kind. */
static const char *title_of(const char *kind)
{
    static const char *const titles[][2] = {
        {"nan", "NaN"},
        {"inf", "Inf"},
        {"div0", "division by zero"},
        {"divergence", "divergent branch"},
    };
    for (size_t i = 0; i < COUNT(titles); i++)
        if (!strcmp(kind, titles[i][0]))
            return titles[i][1];
    return kind;
}

static Figure read_figure(Job *job, const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    Figure figure = {job_format(job, "%s", name)};
    figure.adds = name_is_among(name, " executions divergent lanes cost overhead serialised "
                                      "kernel_cycles bytes sectors_touched sectors_needed ");
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        figure.count = saved_count(job, object, name);
    else
        figure.real = saved_real(job, object, name);
    return figure;
}

/* The fields that a tool adds. Without `details`, their values are all that the text can give. */
static void read_own_fields(Job *job, json_t *object, Finding *finding)
{
    static const char common[] =
        " kind severity format origin kernel launch replay offset instruction file line count "
        "count_exact operation operands block thread pid fates related host_stack step module "
        "forward cause came_from note value title details sass role rank ranks weight "
        "pools_related inferred last_step ";
    json_t *details = saved_list(job, object, "details", MOST_SAVED_PARTS), *value;
    EACH_ITEM (text, details)
        *VEC_ADD(job, &finding->details) = (Detail){.text = item_text(job, text, "details")};
    if (json_object_size(object) > MOST_SAVED_PARTS)
        fail(job, REASON_TOO_LARGE, "a finding has more than %d fields", MOST_SAVED_PARTS);
    const char *name;
    json_object_foreach (object, name, value) {
        if (name_is_among(name, common))
            continue;
        if (json_is_number(value)) {
            *VEC_ADD(job, &finding->figures) = read_figure(job, object, name);
        } else if (json_is_string(value) || json_is_null(value)) {
            const char *text = saved_text(job, object, name);
            *VEC_ADD(job, &finding->details) =
                (Detail){job_format(job, "%s", name), text,
                         text && !details ? job_format(job, "%s: %s", name, text) : NULL};
        } else {
            extras_add(job, &finding->extras, name, value);
        }
    }
}

/* Not every version has masked the command, which also ends one of the sentences. */
static void mask_rerun(Job *job, const json_t *object, Finding *finding)
{
    const char *old = json_string_value(json_object_get(object, "rerun"));
    char **words = shell_split(job, old ? old : "");
    const char *masked = shell_join(job, secrets_mask(job, words));
    if (!old || !strcmp(masked, shell_join(job, words)))
        return;
    VEC_EACH (detail, &finding->details) {
        const char *at = detail->text ? strstr(detail->text, old) : NULL;
        if (at)
            detail->text =
                job_format(job, "%.*s%s", (int)(at - detail->text), detail->text, masked);
        if (detail->name && !strcmp(detail->name, "rerun"))
            detail->value = masked;
    }
}

static double read_weight(Job *job, const json_t *object)
{
    return saved_real(job, object,
                      json_object_get(object, "weight") ? "weight"
                      : json_object_get(object, "cost") ? "cost"
                                                        : "estimated_seconds");
}

Finding finding_read(Job *job, json_t *object)
{
    const char *const severities[] = {severity_name(SEVERITY_ERROR),
                                      severity_name(SEVERITY_WARNING),
                                      severity_name(SEVERITY_NOTE)};
    size_t severity =
        saved_choice(job, object, "severity", severities, COUNT(severities), SIZE_MAX);
    if (severity == SIZE_MAX)
        fail(job, REASON_DAMAGED_IMAGE, "`severity` must hold error, warning or note");
    const char *kind = saved_needed_text(job, object, "kind");
    const json_t *cause = saved_object(job, object, "cause");
    Finding finding = {
        kind,
        saved_text_or(job, object, "title", title_of(kind)),
        saved_text(job, object, "format"),
        (Severity)severity,
        saved_text_or(job, object, "kernel", ""),
        saved_number(job, object, "pid"),
        saved_count(job, object, "launch"),
        saved_count(job, object, "replay"),
        saved_number(job, object, "offset"),
        saved_text(job, object, "instruction"),
        saved_source(job, object),
        .operation = saved_text(job, object, "operation"),
        .value = saved_text(job, object, "value"),
        .count = saved_count(job, object, "count"),
        .count_is_exact =
            !json_object_get(object, "count_exact") || saved_flag(job, object, "count_exact"),
        .came_from = read_provenance(job, object),
        .cause = cause ? saved_count(job, cause, "finding") + 1 : 0,
        .cause_link = read_link(job, cause),
        .is_inferred = saved_flag(job, object, "inferred"),
        .cause_is_inferred = read_inferred(job, cause),
        .last_step = saved_count(job, object, "last_step"),
        .excuse = saved_text(job, object, "note"),
        .role = saved_text(job, object, "role"),
        .pools_places = saved_flag(job, object, "pools_related"),
        .cost = read_weight(job, object),
        .sass = saved_text(job, object, "sass"),
        .ranks = saved_ranks(job, object, "ranks"),
    };
    finding.rank = saved_number(job, object, "rank");
    if (finding.ranks.count && (finding.rank >= MOST_RANKS || !json_object_get(object, "rank")))
        finding.rank = finding.ranks.items[0];
    finding.call = read_call(job, object, finding.source);
    read_triple(job, object, "block", finding.block);
    read_triple(job, object, "thread", finding.thread);
    EACH_ITEM (operand, saved_list(job, object, "operands", MOST_SAVED_PARTS))
        *VEC_ADD(job, &finding.operands) = item_text(job, operand, "operands");
    EACH_OBJECT (fate, job, object, "fates", MOST_SAVED_PARTS)
        *VEC_ADD(job, &finding.fates) = read_fate(job, fate);
    EACH_OBJECT (place, job, object, "related", MOST_SAVED_PARTS)
        *VEC_ADD(job, &finding.related) = (Related){saved_text(job, place, "role"),
                                                    saved_text(job, place, "text"),
                                                    saved_source(job, place),
                                                    saved_number(job, place, "offset"),
                                                    saved_text(job, place, "instruction"),
                                                    saved_text(job, place, "sass")};
    read_own_fields(job, object, &finding);
    mask_rerun(job, object, &finding);
    return finding;
}
