#include "cli/forms.h"

#include "cli/cli.h"
#include "cli/guard.h"
#include "cli/refresh.h"
#include "report/render/html/html.h"
#include "report/render/sarif.h"
#include "report/document/suppress/suppress.h"
#include "stress/profile.h"

#include <jansson.h>

static Guard guard_inputs(Job *job, const Options *options)
{
    Guard guard = {0};
    if (options->words)
        guard_command(job, &guard, options->command);
    for (char **path = options->command; !options->words && *path; path++)
        guard_input(job, &guard, "an input", *path);
    if (options->fence.check)
        guard_command(job, &guard,
                      (char *[]){"sh", "-c", job_format(job, "%s", options->fence.check), NULL});
    VEC_EACH (path, &options->suppressions)
        guard_input(job, &guard, "a file of suppressions", *path);
    const char *profile = options->profile ? options->profile : options->fence.profile;
    guard_input(job, &guard, "the profile", profile_path(job, profile));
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

typedef struct {
    Output output;
    int error;
} Trouble;

/* A full disk fails them all, so only the first failure is kept. */
static void save_one(Job *job, const Options *options, Form form, const Report *report,
                     Output *output, Trouble *trouble)
{
    FILE *out = output_start(output);
    int error = output_commit(output, out && write_form(job, options, form, report, out));
    if (error && !trouble->error)
        *trouble = (Trouble){*output, error};
}

static Trouble save_form(Job *job, Forms *forms, Form form, const Report *report)
{
    Trouble trouble = {0};
    Output *output = &forms->files[form];
    if (report->is_early && !output->target)
        return trouble;
    save_one(job, forms->options, form, report, output, &trouble);
    VEC_EACH (part, &report->parts) {
        Output own = output_of_rank(job, output, (*part)->ranks.reported.items[0]);
        save_one(job, forms->options, form, *part, &own, &trouble);
    }
    return trouble;
}

bool forms_save(Job *job, Forms *forms, const Report *report)
{
    bool saved = true;
    for (Form form = 0; form < FORM_COUNT; form++) {
        Trouble trouble = save_form(job, forms, form, report);
        bool is_known = report->is_early && forms->errors[form] == trouble.error;
        if (trouble.error && !is_known)
            output_complain(&trouble.output, trouble.error);
        forms->errors[form] = trouble.error;
        saved &= !trouble.error;
    }
    return saved;
}
