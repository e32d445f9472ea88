#include "report/render/html/html.h"

#include "page_assets.h"
#include "report/document/tools.h"
#include "report/render/html/sections.h"

/* The browser runs the page's own style and script, and loads nothing. */
#define POLICY                                                                                     \
    "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" PAGE_CSS_HASH    \
    "'; script-src 'sha256-" PAGE_JS_HASH "'"

static void write_head(const Page *page)
{
    const json_t *program = json_array_get(json_object_get(page->document, "command"), 0);
    html(page,
         "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\n"
         "<meta http-equiv=Content-Security-Policy content=\"" POLICY "\">\n"
         "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
         "<meta name=generator content=\"warpsan " WARPSAN_VERSION "\">\n"
         "<title>warpsan %.100s %.200s</title>\n<style>",
         field_text_or(page->document, "tool", "report"),
         json_is_string(program) ? basename(json_string_value(program)) : "");
    fwrite(page_css, 1, sizeof page_css, page->out);
    html(page, "</style></head><body><main>\n");
}

static void write_sections(const Page *page, bool leading)
{
    EACH_SECTION (section) {
        if (section->write_page && section->leads_page == leading)
            section->write_page(page);
    }
}

static void write_body(const Page *page)
{
    write_sections(page, true);
    html_findings(page);
    write_sections(page, false);
}

bool html_write(const json_t *document, FILE *out)
{
    static void (*const sections[])(const Page *) = {
        write_head, html_summary, html_ranks, write_body, html_coverage, html_tuning, html_litmus};
    for (size_t i = 0; i < COUNT(sections); i++) {
        Job job = {0};
        sections[i](&(Page){&job, out, document});
        job_release(&job);
    }
    fputs("</main><script>", out);
    fwrite(page_js, 1, sizeof page_js, out);
    fputs("</script></body></html>\n", out);
    return !ferror(out);
}
