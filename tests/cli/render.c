/* Renders any JSON as a page and as SARIF, without the checks of `warpsan report`.
   Usage: render FILE...  It writes FILE.html and FILE.sarif. */
#include "base/job.h"
#include "report/render/html/html.h"
#include "report/render/sarif.h"

#include <jansson.h>

static bool save(const json_t *document, const char *path, bool (*write)(const json_t *, FILE *))
{
    FILE *out = fopen(path, "w");
    bool written = out && write(document, out);
    return out && !fclose(out) && written;
}

int main(int argc, char **argv)
{
    bool saved = true;
    for (int i = 1; i < argc; i++) {
        Job job = {0};
        json_t *document = json_load_file(argv[i], JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        saved &= document && save(document, job_format(&job, "%s.html", argv[i]), html_write) &&
                 save(document, job_format(&job, "%s.sarif", argv[i]), sarif_write);
        json_decref(document);
        job_release(&job);
    }
    return !saved;
}
