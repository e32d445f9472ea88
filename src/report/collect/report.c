#include "report/collect/report.h"

#include "report/document/merge/join.h"
#include "report/document/secrets.h"
#include "report/document/tools.h"

json_t *report_set(Job *job, Report *report, const char *name, json_t *value)
{
    if (!report->fields)
        report->fields = job_json(job, json_object());
    return field_set(report->fields, name, value);
}

json_t *report_list(Job *job, Report *report, const char *name)
{
    json_t *list = json_object_get(report->fields, name);
    return list ? list : report_set(job, report, name, json_array());
}

static void append_findings(json_t *list, const Report *report)
{
    VEC_EACH (finding, &report->findings) {
        json_t *object = finding_json(finding);
        if (finding->is_provisional && report->is_early)
            field_set(object, "provisional", json_true());
        json_array_append_new(list, object);
    }
}

json_t *report_join_findings(Job *job, Report *report)
{
    if (report->findings.count) {
        Job scratch = {0};
        json_t *all = job_json(&scratch, json_array());
        append_findings(all, report);
        report_set(job, report, "findings", findings_join(&scratch, all));
        report->findings.count = 0;
        job_release(&scratch);
    }
    return report_list(job, report, "findings");
}

bool report_checked_anything(const Report *report)
{
    VEC_EACH (kernel, &report->kernels) {
        if (kernel->launches > kernel->unchecked_launches + kernel->skipped_launches)
            return true;
    }
    return false;
}

const char *report_why_nothing(const Report *report)
{
    bool has_unchecked = false, has_skipped = false, is_unfinished = false;
    VEC_EACH (kernel, &report->kernels) {
        has_unchecked |= kernel->unchecked_launches != 0;
        has_skipped |= kernel->skipped_launches != 0;
        is_unfinished |= kernel->failure.reason == REASON_UNFINISHED;
    }
    if (report_checked_anything(report))
        return NULL;
    if (!report->kernels.count)
        return "NOTHING WAS CHECKED: the program launched no kernel";
    if (!has_unchecked)
        return "NOTHING WAS CHECKED: the options left out every launch";
    if (report->is_observed || is_unfinished)
        return "NOTHING WAS CHECKED: no launch was followed to its end";
    return has_skipped ? "NOTHING WAS CHECKED: no selected kernel could be rewritten"
                       : "NOTHING WAS CHECKED: no launched kernel could be rewritten";
}

static json_t *command_json(Job *job, char *const *command)
{
    json_t *words = json_array();
    for (char **word = secrets_mask(job, command); *word; word++)
        json_array_append_new(words, json_of_text(*word));
    return words;
}

json_t *report_document(Job *job, const Report *report)
{
    const char *const *gaps = report->gap_names;
    json_t *findings = json_array();
    json_array_extend(findings, json_object_get(report->fields, "findings"));
    append_findings(findings, report);
    /* clang-format off */
    json_t *document = job_json(job, json_pack("{si ss ss? so so so so so so si sb so sb}",
        "schema", REPORT_SCHEMA, "tool", report->tool, "device", report->device,
        "command", command_json(job, report->command),
        "exit_code", report->exit_code < 0 ? json_null() : json_integer(report->exit_code),
        "signal", json_of_count_or_null((uint64_t)report->signal),
        "coverage", kernels_json(&report->kernels, gaps ? gaps : tool_report(report->tool)->gap_names),
        "remarks", json_of_list(report->remarks.items, report->remarks.count), "findings", findings,
        "suppressed", 0, "cut_off", report->is_cut_off,
        "processes", json_of_count(report->processes), "backtrace", false));
    /* clang-format on */
    ranks_state(job, document, report->ranks);
    if (report->run && report->ranks.reported.count)
        field_set(document, "run", json_string(report->run));
    if (report->part_of)
        field_set(document, "part_of", json_string(report->part_of));
    lapses_state(document, report->lapses);
    json_object_update_missing(document, report->fields);
    return document;
}
