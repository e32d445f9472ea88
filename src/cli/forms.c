#include "cli/forms.h"

#include "report/html/html.h"
#include "report/sarif.h"
#include "report/suppress.h"

#include <jansson.h>

Forms forms_open(Job *job, const Options *options, JobRank rank)
{
    const char *const patterns[FORM_COUNT] = {
        [FORM_JSON] = options->json,
        [FORM_TEXT] = options->log_file,
        [FORM_HTML] = options->html,
        [FORM_SARIF] = options->sarif,
    };
    Forms forms = {options};
    for (Form form = 0; form < FORM_COUNT; form++)
        forms.files[form] = output_open_as(job, patterns[form], rank);
    return forms;
}

Forms forms_of_rank(Job *job, const Forms *whole, uint32_t rank)
{
    Forms forms = {whole->options};
    for (Form form = 0; form < FORM_COUNT; form++)
        forms.files[form] = output_of_rank(job, &whole->files[form], rank);
    return forms;
}

void forms_abandon(Forms *forms)
{
    for (Form form = 0; form < FORM_COUNT; form++)
        output_abandon(&forms->files[form]);
}

void forms_write_text(Job *job, const Options *options, const Report *report, FILE *out)
{
    if (options->gen_suppressions)
        suppressions_generate(job, report, out);
    report_write_text(report, out, options->print_limit);
}

static bool write_form(Job *job, const Options *options, Form form, const Report *report, FILE *out)
{
    if (form == FORM_JSON)
        return report_write_json(report, out);
    if (form == FORM_TEXT) {
        forms_write_text(job, options, report, out);
        return true;
    }
    json_t *document = report_json(report);
    bool written = form == FORM_HTML ? html_write(document, out) : sarif_write(document, out);
    json_decref(document);
    return written;
}

bool forms_save(Job *job, Forms *forms, const Report *report)
{
    bool saved = true;
    for (Form form = 0; form < FORM_COUNT; form++) {
        Output *output = &forms->files[form];
        FILE *out = output_start(output);
        saved &= output_finish(output, out && write_form(job, forms->options, form, report, out));
    }
    return saved;
}
