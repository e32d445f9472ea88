/* A suppression file, applied to a finding. The same bytes then serve as a finding's names, which
   the generated rule must cover. */
#include "fuzz.h"
#include "report/collect/report.h"

#include <stdlib.h>

static json_t *report_on(Job *job, const char *kernel, const char *file)
{
    Report report = {"fp", .command = (char *[]){NULL}};
    Finding *finding = VEC_ADD(job, &report.findings);
    *finding = (Finding){.kind = "nan",
                         .format = "f32",
                         .severity = SEVERITY_ERROR,
                         .kernel = kernel,
                         .source = {file, 16},
                         .call.module = "encoder.layers.0.attention"};
    *VEC_ADD(job, &finding->call.stack) = (HostFrame){"warm_up()", "/app", {"/src/main.cu", 40}};
    return report_document(job, &report);
}

static void match_generated(Job *job, void *argument)
{
    const json_t *report = argument;
    char *written;
    size_t size;
    FILE *out = open_memstream(&written, &size);
    suppressions_generate(job, report, out);
    fclose(out);
    const char *path = fuzz_file((Bytes){(const uint8_t *)written, size});
    free(written);
    FUZZ_ASSERT(
        suppressions_match(suppressions_read(job, &path, 1), field_item(report, "findings", 0)));
}

void fuzz(Job *job, Bytes input)
{
    const char *name = job_format(job, "%.*s", (int)MIN(input.size, 60), input.data);
    json_t *named = report_on(job, name, input.size % 2 ? name : NULL);
    FUZZ_ASSERT(job_try(job, match_generated, named));

    const char *path = fuzz_file(input);
    json_t *report = report_on(job, "void solver::pivot<float>(float*, int)", "/src/edge.cu");
    const Suppressions *rules = suppressions_read(job, &path, 1);
    suppressions_drop(job, rules, report);
    suppressions_remark_on_unused(job, rules, report);
}
