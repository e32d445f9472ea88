#include "report/render/text/text.h"

#include "report/document/coverage.h"
#include "report/document/lapses.h"
#include "report/document/ranks.h"
#include "report/document/tools.h"
#include "report/render/headline.h"
#include "report/render/terminal.h"
#include "report/render/text/finding.h"
#include "report/render/text/measurements.h"

enum {
    LONGEST_CHAIN = 8, /* of causes */
    MOST_TOTALS = 32,
    LABEL_WIDTH = 14,
    LONGEST_ROW = 1200
};

/* Whether the finding is told under its cause. A note leads only notes, and causes that go round in
   a circle lead nothing. */
static bool is_led(const json_t *findings, size_t index)
{
    size_t cause = finding_led_by(findings, index), earlier = cause;
    for (unsigned depth = 0; earlier && depth < LONGEST_CHAIN; depth++)
        earlier = finding_led_by(findings, earlier - 1);
    return cause && !earlier &&
           finding_is_note(json_array_get(findings, cause - 1)) ==
               finding_is_note(json_array_get(findings, index));
}

static void write_lead(FILE *out, const json_t *findings, size_t cause, size_t effect)
{
    if (is_led(findings, cause)) {
        print_inert(out, "  the %s", field_text_or(json_array_get(findings, cause), "title", ""));
        write_place(out, " at ", json_array_get(findings, cause));
        fputs(" in turn led to this", out);
    } else {
        fputs("  it led to this", out);
    }
    write_doubt(out, json_object_get(json_array_get(findings, effect), "cause"));
    fputs(":\n", out);
}

/* A finding, and those that it led to. Gives how many of them it wrote. */
static size_t write_with_effects(const Sheet *sheet, const Causes *causes, size_t index,
                                 size_t limit)
{
    size_t written = 1;
    text_write_finding(sheet, json_array_get(causes->findings, index));
    for (size_t effect = causes->first_effect[index]; effect && written < limit;
         effect = causes->next_effect[effect - 1]) {
        if (!is_led(causes->findings, effect - 1))
            continue;
        write_lead(sheet->out, causes->findings, index, effect - 1);
        written += write_with_effects(sheet, causes, effect - 1, limit - written);
    }
    return written;
}

/* How many errors and warnings there are of each kind and format. */
static void write_totals(FILE *out, const json_t *document)
{
    const json_t *firsts[MOST_TOTALS];
    size_t counts[MOST_TOTALS] = {0}, used = 0;
    FIELD_EACH (finding, document, "findings") {
        const char *kind = field_text_or(finding, "kind", ""),
                   *format = field_text(finding, "format");
        if (finding_is_note(finding) || !format)
            continue;
        size_t i = 0;
        while (i < used && !(field_equals(firsts[i], "kind", kind) &&
                             field_equals(firsts[i], "format", format)))
            i++;
        if (i == MOST_TOTALS)
            continue;
        firsts[i] = finding;
        counts[i]++;
        used = MAX(used, i + 1);
    }
    for (size_t i = 0; used > 1 && i < used; i++)
        print_inert(out, "%s%zu %s (%s)", i ? ", " : "findings: ", counts[i],
                    field_text_or(firsts[i], "title", ""), field_text(firsts[i], "format"));
    fputs(used > 1 ? "\n" : "", out);
}

static void write_findings(const Sheet *sheet)
{
    FILE *out = sheet->out;
    Causes causes = causes_open(sheet->job, sheet->document);
    size_t visible = 0, written = 0, suppressed = field_count(sheet->document, "suppressed");
    const char *flag = NULL;
    EACH_ITEM (finding, causes.findings) {
        visible += is_shown(sheet, finding);
        if (!is_shown(sheet, finding) || written == sheet->limit ||
            is_led(causes.findings, finding_index))
            continue;
        written += write_with_effects(sheet, &causes, finding_index, sheet->limit - written);
        fputc('\n', out);
        if (!field_text(finding, "file") && field_text(finding, "instruction"))
            flag = line_flag(field_text_or(finding, "kernel", ""));
    }
    write_totals(out, sheet->document);
    size_t hidden = causes.count - visible;
    if (written < visible)
        fprintf(out, "%zu more not shown; --print-limit 0 shows all\n", visible - written);
    if (hidden)
        fprintf(out, "%zu note%s not shown; --show-notes shows them\n", hidden, plural(hidden));
    if (suppressed)
        fprintf(out, "%zu finding%s suppressed\n", suppressed, plural(suppressed));
    if (flag)
        fprintf(out, "for source lines in your own kernels, build them with %s\n", flag);
}

static void write_row(FILE *out, HeadlineRow row)
{
    fprintf(out, "  %s:%*s", row.label, MAX(LABEL_WIDTH - 1 - (int)strlen(row.label), 1), "");
    write_shortened(out, row.text, strlen(row.text), LONGEST_ROW);
    fputc('\n', out);
}

/* A clean run has none. */
static void write_headline(const Sheet *sheet)
{
    FILE *out = sheet->out;
    Headline headline = headline_of(sheet->job, sheet->document);
    unsigned lapses = lapses_stated(sheet->document);
    if (!headline.what && !lapses)
        return;
    paint(out, findings_count(sheet->document, SEVERITY_ERROR) ? PAINT_ERROR : PAINT_WARNING);
    fputs("verdict: ", out);
    paint(out, PAINT_STRONG);
    write_inert(out, headline.what ? headline.what
                                   : "no errors or warnings, but the report is incomplete");
    paint(out, PAINT_PLAIN);
    fputc('\n', out);
    for (size_t i = 0; i < headline.count; i++)
        write_row(out, headline.rows[i]);
    if (lapses)
        write_row(out, (HeadlineRow){"incomplete", lapses_text(sheet->job, lapses)});
    fputc('\n', out);
}

static void write_sections(const Sheet *sheet, bool leading)
{
    EACH_SECTION (section) {
        if (section->write_text && section->leads_text == leading)
            section->write_text(sheet);
    }
}

static void write_ranks(const Sheet *sheet)
{
    FILE *out = sheet->out;
    const json_t *ranks = json_object_get(sheet->document, "ranks");
    size_t reported = field_length(ranks, "reported");
    Indices missing = ranks_missing(sheet->job, sheet->document);
    if (!reported)
        return;
    if (reported == 1)
        fprintf(out, "ranks: this report holds %s", ranks_text(sheet->job, ranks, "reported"));
    else
        fprintf(out, "ranks: this report holds %zu", reported);
    if (field_count(ranks, "size"))
        fprintf(out, " of %lu\n", field_count(ranks, "size"));
    else
        fputs(", in a job of unknown size\n", out);
    if (missing.count)
        fprintf(out, "  missing from it: %s\n", rank_list_text(sheet->job, &missing));
    if (field_length(ranks, "cut_off"))
        fprintf(out, "  cut off: %s\n", ranks_text(sheet->job, ranks, "cut_off"));
}

static const char *verb_of(const json_t *document)
{
    return only_rewrites(document) ? "rewritten" : "checked";
}

void text_write_kernels(FILE *out, const json_t *document)
{
    const json_t *coverage = json_object_get(document, "coverage");
    uint64_t kernels = field_count(coverage, "kernels"), checked = field_count(coverage, "checked");
    if (field_equals(document, "tool", "inspect"))
        fprintf(out, "kernels: %lu, of which %lu can be checked and %lu cannot\n", kernels, checked,
                kernels - checked);
    else
        fprintf(out, "kernels: %lu launched, %lu %s, %lu not %s\n", kernels, checked,
                verb_of(document), kernels - checked, verb_of(document));
}

static void write_coverage(const Sheet *sheet)
{
    FILE *out = sheet->out;
    const json_t *coverage = json_object_get(sheet->document, "coverage");
    size_t skipped = coverage_skipped_kernels(coverage);
    text_write_kernels(out, sheet->document);
    const json_t *gaps = coverage_gaps(sheet->job, coverage);
    EACH_ITEM (gap, gaps)
        print_inert(out, "  not checked within %lu of them: the results of %s\n",
                    field_count(gap, "kernels"), field_text(gap, "missing"));
    if (field_count(coverage, "skipped_launches")) {
        fprintf(out, "  skipped %s: %lu of %lu launches",
                tool_samples(sheet->document) ? "by sampling" : "as asked",
                field_count(coverage, "skipped_launches"), field_count(coverage, "launches"));
        if (skipped)
            fprintf(out, ", with every launch of %zu kernel%s", skipped, plural(skipped));
        fputc('\n', out);
    }
    FIELD_EACH (kernel, coverage, "unchecked") {
        if (field_equals(kernel, "reason", "skipped"))
            continue;
        print_inert(out, "  not %s: %s", verb_of(sheet->document),
                    kernel_label_among(sheet->job, sheet->labels, kernel));
        if (field_count(kernel, "all_launches"))
            fprintf(out, ", %lu of %lu launches", field_count(kernel, "launches"),
                    field_count(kernel, "all_launches"));
        print_inert(out, " (%s: %s)\n", field_text(kernel, "reason"), field_text(kernel, "detail"));
    }
}

/* Whether kernels ran, and every result of every launch was checked in every rank. */
static bool is_whole(const Sheet *sheet)
{
    const json_t *document = sheet->document, *coverage = json_object_get(document, "coverage");
    return !only_rewrites(document) && !field_length(coverage, "unchecked") &&
           !field_length(coverage, "partly_checked") &&
           !field_count(coverage, "skipped_launches") &&
           !field_length(json_object_get(document, "ranks"), "unchecked") &&
           !ranks_missing(sheet->job, document).count && !lapses_stated(document);
}

static void write_summary(const Sheet *sheet)
{
    FILE *out = sheet->out;
    size_t errors = findings_count(sheet->document, SEVERITY_ERROR);
    size_t warnings = findings_count(sheet->document, SEVERITY_WARNING);
    unsigned lapses = lapses_stated(sheet->document);
    bool is_clean = !warnings && !field_length(sheet->document, "remarks") && is_whole(sheet);
    paint(out, errors ? PAINT_ERROR : is_clean ? PAINT_GOOD : PAINT_WARNING);
    fprintf(out, "ERROR SUMMARY: %zu errors, %zu warnings", errors, warnings);
    if (lapses)
        fprintf(out, "; INCOMPLETE: %s", lapses_text(sheet->job, lapses));
    paint(out, PAINT_PLAIN);
    fputc('\n', out);
}

void text_write(Sheet sheet)
{
    if (is_measurement(sheet.document)) {
        measurement_write_text(sheet.out, sheet.document);
        return;
    }
    sheet.limit = sheet.limit ? sheet.limit : SIZE_MAX;
    sheet.labels = labels_apart(sheet.job, sheet.document);
    write_headline(&sheet);
    write_sections(&sheet, true);
    write_findings(&sheet);
    write_sections(&sheet, false);
    FIELD_EACH (remark, sheet.document, "remarks")
        print_inert(sheet.out, "%s\n", json_string_value(remark));
    write_ranks(&sheet);
    write_coverage(&sheet);
    write_summary(&sheet);
}
