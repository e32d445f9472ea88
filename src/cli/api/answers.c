#include "cli/api/answers.h"

#include "cli/forms.h"
#include "report/render/text/finding.h"

#include <stdlib.h>

json_t *answer_run(const Report *report, const Options *options)
{
    json_t *given = json_array();
    for (size_t i = 0; i < options->given.count; i++)
        json_array_append_new(given, json_pack("[s o?]", options->given.items[i]->name,
                                               json_of_bytes(options->values.items[i])));
    return json_pack("{ss ss so}", "tool", report->tool, "device", report->device, "options",
                     given);
}

json_t *answer_outlook(Outlook outlook, uint64_t news)
{
    Job scratch = {0};
    json_t *answer = json_pack("{ss ss so}", "gravest", severity_name(outlook.gravest), "lapses",
                               lapses_text(&scratch, outlook.lapses), "news", json_of_count(news));
    job_release(&scratch);
    return answer;
}

static json_t *text_of(Job *job, const json_t *document, const json_t *finding)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    text_write_finding(&(Sheet){job, out, document, .shows_notes = true}, finding);
    fclose(out);
    json_t *value = json_of_bytes(text);
    free(text);
    return value;
}

json_t *answer_report(Job *job, const Report *report, const Options *options,
                      const Suppressions *suppressions)
{
    json_t *document = forms_document(job, options, suppressions, report), *texts = json_array();
    FIELD_EACH (finding, document, "findings")
        json_array_append_new(texts, text_of(job, document, finding));
    return json_pack("{sO so}", "document", document, "texts", texts);
}
