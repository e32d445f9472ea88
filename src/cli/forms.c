#include "cli/forms.h"

#include "cli/cli.h"
#include "cli/guard.h"
#include "cli/run/refresh.h"
#include "report/document/excerpts.h"
#include "report/document/suppress/suppress.h"
#include "report/document/tools.h"
#include "report/render/html/html.h"
#include "report/render/sarif.h"
#include "report/render/text/text.h"
#include "stress/profile.h"

static Guard guard_inputs(Job *job, const Options *options)
{
    Guard guard = {0};
    if (options->words)
        guard_command(job, &guard, options->command);
    for (char **path = options->command; !options->words && *path; path++)
        guard_input(job, &guard, "an input", *path);
    if (options->shell_command)
        guard_command(job, &guard,
                      (char *[]){"sh", "-c", job_format(job, "%s", options->shell_command), NULL});
    VEC_EACH (path, &options->suppressions)
        guard_input(job, &guard, "a file of suppressions", *path);
    guard_input(job, &guard, "the profile", profile_path(job, options->profile));
    return guard;
}

Forms forms_open(Job *job, const Options *options, JobRank rank)
{
    const struct {
        const char *option, *pattern;
        Contents contents;
    } asked[FORM_COUNT] = {
        [FORM_JSON] = {"--json", options->json, CONTENTS_JSON},
        [FORM_TEXT] = {"--log-file", options->log_file, CONTENTS_TEXT},
        [FORM_HTML] = {"--html", options->html, CONTENTS_HTML},
        [FORM_SARIF] = {"--sarif", options->sarif, CONTENTS_SARIF},
    };
    bool runs_program = options->words;
    Guard guard = guard_inputs(job, options);
    Forms forms = {options, .errors = shared_with_copies(job, FORM_COUNT * sizeof(int))};
    for (Form form = 0; form < FORM_COUNT; form++) {
        forms.files[form] = output_open_as(job, asked[form].pattern, rank);
        guard_output(job, &guard, asked[form].option, &forms.files[form], asked[form].contents,
                     runs_program);
    }
    /* As in `report --json r.rank*.json`, where the first rank's file is taken for the output. */
    const Output *json = &forms.files[FORM_JSON];
    if (!runs_program && json->target && contents_are_one_ranks(json->target))
        WRONG_CALL(job,
                   "--json would replace %.120s, which holds a rank's own report; name another "
                   "file, or remove it",
                   json->path);
    return forms;
}

void forms_abandon(Forms *forms)
{
    for (Form form = 0; form < FORM_COUNT; form++)
        output_abandon(&forms->files[form]);
}

bool forms_are_asked_for(const Options *options)
{
    return options->json || options->log_file || options->html || options->sarif;
}

void forms_write_text(Job *job, const Options *options, const json_t *document, FILE *out)
{
    if (options->gen_suppressions)
        suppressions_generate(job, document, out);
    text_write((Sheet){job, out, document, options->print_limit, options->show_notes});
}

static bool write_form(Job *job, const Options *options, Form form, json_t *document, FILE *out)
{
    if (form == FORM_TEXT) {
        forms_write_text(job, options, document, out);
        return true;
    }
    json_t *plain = json_in_utf8(document);
    bool written = form == FORM_JSON   ? write_json(plain, out)
                   : form == FORM_HTML ? html_write(plain, out)
                                       : sarif_write(plain, out);
    json_decref(plain);
    return written;
}

typedef struct {
    Output output;
    int error;
} Trouble;

/* A full disk fails them all, so only the first failure is kept. */
static void save_one(Job *job, const Options *options, Form form, json_t *document, Output *output,
                     Trouble *trouble)
{
    FILE *out = output_start(output);
    int error = output_commit(output, out && write_form(job, options, form, document, out));
    if (error && !trouble->error)
        *trouble = (Trouble){*output, error};
}

static bool save_all(Job *job, Forms *forms, json_t *document, const json_t *parts, bool is_early)
{
    bool saved = true;
    for (Form form = 0; form < FORM_COUNT; form++) {
        Trouble trouble = {0};
        Output *output = &forms->files[form];
        if (is_early && !output->target)
            continue;
        save_one(job, forms->options, form, document, output, &trouble);
        EACH_ITEM (part, parts) {
            const json_t *rank = field_item(json_object_get(part, "ranks"), "reported", 0);
            Output own = output_of_rank(job, output, (uint32_t)count_of(rank));
            save_one(job, forms->options, form, part, &own, &trouble);
        }
        if (trouble.error && !(is_early && forms->errors[form] == trouble.error))
            output_complain(&trouble.output, trouble.error);
        forms->errors[form] = trouble.error;
        saved &= !trouble.error;
    }
    return saved;
}

bool forms_save(Job *job, Forms *forms, json_t *document)
{
    return save_all(job, forms, document, NULL, false);
}

json_t *forms_document(Job *job, const Options *options, const Suppressions *suppressions,
                       const Report *report)
{
    json_t *document = report_document(job, report);
    field_set(document, "backtrace", json_boolean(options->settings.backtrace));
    suppressions_drop(job, suppressions, document);
    sections_finish(job, document);
    excerpts_add(document, false);
    return document;
}

const json_t *forms_save_run(Job *job, Forms *forms, const Suppressions *suppressions,
                             const Report *report, bool *saved)
{
    json_t *document = forms_document(job, forms->options, suppressions, report);
    json_t *parts = job_json(job, json_array());
    VEC_EACH (part, &report->parts)
        json_array_append(parts, forms_document(job, forms->options, suppressions, *part));
    if (!report->is_early)
        suppressions_remark_on_unused(job, suppressions, document);
    *saved = save_all(job, forms, document, parts, report->is_early);
    return document;
}
