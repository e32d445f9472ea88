#include "tools/race/report/shares.h"

#include "report/render/html/page.h"
#include "report/render/text/sheet.h"

#define COUNTS NAMES("launches", "traced_launches", "blocks", "begun_blocks", "whole_blocks")

static void add(json_t *sum, const json_t *more)
{
    fields_add(sum, more, COUNTS);
}

static uint64_t total(const json_t *document, const char *name)
{
    uint64_t sum = 0;
    FIELD_EACH (share, document, "traced")
        sum += field_count(share, name);
    return sum;
}

/* Null if every block was seen to its end. */
static const char *summary(Job *job, const json_t *document)
{
    uint64_t blocks = total(document, "blocks"), whole = total(document, "whole_blocks");
    uint64_t begun = MAX(total(document, "begun_blocks"), whole);
    if (whole >= blocks)
        return NULL;
    return job_format(job,
                      "traced %lu of %lu launches; of all %lu blocks, %lu (%.2g%%) were checked to "
                      "their end, and %lu more in part",
                      total(document, "traced_launches"), total(document, "launches"), blocks,
                      whole, MIN(100 * (double)whole / (double)blocks, 99), begun - whole);
}

static void write_text(const Sheet *sheet)
{
    const char *text = summary(sheet->job, sheet->document);
    if (text)
        print_inert(sheet->out, "sampled: %s\n", text);
}

static void write_page(const Page *page)
{
    size_t count = field_length(page->document, "traced");
    const char *text = summary(page->job, page->document);
    if (!count)
        return;
    html(page, "<section id=traced><h2>Traced</h2><p>warpsan %s.</p>",
         text ? text : "checked every block to its end");
    html_table_start(page, "kernel|#launches|#traced|#blocks|#begun|#whole");
    FIELD_EACH (share, page->document, "traced") {
        if (share_index >= MOST_ROWS)
            break;
        html(page, "<tr><td class=name>%s", field_text(share, "kernel"));
        for (const char *const *name = COUNTS; *name; name++)
            html(page, "<td class=n>%s", count_text(page, field_count(share, *name)));
    }
    html_table_end(page, count);
    html(page, "</section>\n");
}

/* clang-format off */
static const FieldRule share_fields[] = {
    {"kernel", HOLDS_TEXT, ABSENT_REFUSED}, {"launches", HOLDS_COUNT},
    {"traced_launches", HOLDS_COUNT}, {"blocks", HOLDS_COUNT}, {"begun_blocks", HOLDS_COUNT},
    {"whole_blocks", HOLDS_COUNT}, {0}};
/* clang-format on */

const ReportSection shares_section = {
    {"traced", HOLDS_OBJECT, ABSENT_STAYS, MOST_SAVED_ITEMS, share_fields},
    .link = "Traced",
    .identity = NAMES("kernel"),
    .is_sorted = true,
    .add = add,
    .write_text = write_text,
    .write_page = write_page,
};
