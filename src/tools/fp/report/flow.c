/* What --flow adds: the first time that each instruction did one thing to an Inf or NaN. */
#include "report/render/html/page.h"
#include "report/render/text/sheet.h"
#include "tools/fp/report/sections.h"

static bool starts_launch(const json_t *document, size_t index)
{
    const json_t *step = field_item(document, "flow", index),
                 *previous = field_item(document, "flow", index - 1);
    return !index || field_count(step, "launch") != field_count(previous, "launch") ||
           !field_equals(step, "kernel", field_text_or(previous, "kernel", ""));
}

static void write_text(const Sheet *sheet)
{
    FILE *out = sheet->out;
    FIELD_EACH (step, sheet->document, "flow") {
        if (starts_launch(sheet->document, step_index))
            fprintf(out, "flow in %s, launch %lu\n", kernel_label(sheet->job, step),
                    field_count(step, "launch"));
        print_inert(out, "  %-13s %-4s %s ; before", field_text(step, "what"),
                    field_text(step, "format"), field_text(step, "instruction"));
        FIELD_EACH (operand, step, "operands")
            print_inert(out, "%s %s", operand_index ? "," : "", json_string_value(operand));
        if (field_text(step, "result"))
            print_inert(out, "; after %s", field_text(step, "result"));
        write_place(out, " ; ", step);
        fputc('\n', out);
    }
    fputs(field_length(sheet->document, "flow") ? "\n" : "", out);
}

static void write_row(const Page *page, const json_t *step, size_t index)
{
    const char *operands = value_text(page, json_object_get(step, "operands"));
    if (starts_launch(page->document, index))
        html(page, "<tr><th colspan=6>launch %lu: <code>%s</code>\n", field_count(step, "launch"),
             kernel_label(page->job, step));
    html(page,
         "<tr><td>%s<td>%s<td class=word>%s<td class=word>%s<td class=word>%s<td class=word>%s\n",
         field_text_or(step, "what", ""), field_text_or(step, "format", ""),
         field_text_or(step, "instruction", ""), operands ? operands : "",
         field_text_or(step, "result", ""), short_place(page, step));
}

static void write_page(const Page *page)
{
    if (!field_length(page->document, "flow"))
        return;
    html(page, "<section id=flow><h2>Flow</h2>");
    html_table_start(page, "step|format|instruction|before|after|place");
    FIELD_EACH (step, page->document, "flow") {
        if (step_index < MOST_ROWS)
            write_row(page, step, step_index);
    }
    html_table_end(page, field_length(page->document, "flow"));
    html(page, "</section>\n");
}

/* clang-format off */
static const FieldRule step_fields[] = {
    {"what", HOLDS_TEXT, ABSENT_REFUSED}, {"kernel", HOLDS_TEXT, ABSENT_REFUSED},
    {"format", HOLDS_TEXT, ABSENT_REFUSED}, {"instruction", HOLDS_TEXT, ABSENT_REFUSED},
    {"launch", HOLDS_COUNT}, {"operands", .most = MOST_SAVED_PARTS}, {"result"}, SOURCE_FIELDS, {0}};
/* clang-format on */

const ReportSection flow_section = {
    {"flow", HOLDS_OBJECT, .most = MOST_SAVED_ITEMS, step_fields},
    .link = "Flow",
    .identity = NAMES("kernel", "line", "instruction", "what", "result"),
    .write_text = write_text,
    .write_page = write_page,
    .leads_text = true,
};
