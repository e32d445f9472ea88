#include "report/render/text/finding.h"

#include "report/document/callers.h"
#include "report/document/ranks.h"
#include "report/document/tools.h"
#include "report/render/inlined.h"
#include "report/render/terminal.h"

#include <stdlib.h>

/* Starts a line under a finding's heading. */
#define DETAIL "      |   "

/* With the field's count, unless that is 0. */
#define WRITE_COUNT(out, format, object, key)                                                      \
    (field_count(object, key) ? fprintf(out, format, field_count(object, key)) : 0)

static void write_heading(const Sheet *sheet, const json_t *finding)
{
    FILE *out = sheet->out;
    const char *format = field_text(finding, "format"),
               *kernel = kernel_label_among(sheet->job, sheet->labels, finding);
    uint64_t count = field_count(finding, "count");
    paint(out, (Paint)finding_severity(finding));
    fprintf(out, "%s: ", severity_name(finding_severity(finding)));
    paint(out, PAINT_STRONG);
    write_inert(out, field_text_or(finding, "title", ""));
    if (format)
        print_inert(out, " (%s) %s", format, field_text_or(finding, "role", value_verb(finding)));
    print_inert(out, "%s%s", *kernel ? " in " : "", kernel);
    write_place(out, " at ", finding);
    paint(out, PAINT_PLAIN);
    if (field_length(finding, "ranks"))
        fprintf(out, ", rank %lu", field_count(finding, "rank"));
    else if (field_count(sheet->document, "processes") > 1)
        fprintf(out, ", process %lu", field_count(finding, "pid"));
    WRITE_COUNT(out, ", step %lu", finding, "step");
    WRITE_COUNT(out, ", launch %lu", finding, "launch");
    WRITE_COUNT(out, " (replay %lu of a graph)", finding, "replay");
    if (format || count > 1)
        fprintf(out, ", %s%lu time%s", field_is_true(finding, "count_exact") ? "" : "at least ",
                count, plural(count));
    if (field_length(finding, "ranks") > 1)
        fprintf(out, " in %s", ranks_text(sheet->job, finding, "ranks"));
    fputc('\n', out);
}

static void write_inlined(const Sheet *sheet, const json_t *finding, const json_t *place)
{
    Phrases phrases =
        inlined_phrases(sheet->job, finding, place, field_is_true(sheet->document, "backtrace"));
    VEC_EACH (phrase, &phrases)
        print_inert(sheet->out, DETAIL "%s%s\n", phrase == phrases.items ? "" : "  ", *phrase);
}

static void write_frame(const Sheet *sheet, const char *verb, const json_t *frame)
{
    FILE *out = sheet->out;
    print_inert(out, DETAIL "%s from %s", verb,
                short_name(sheet->job, field_text_or(frame, "function", "?")));
    write_place(out, " at ", frame);
    if (!field_text(frame, "file") && field_text(frame, "object"))
        print_inert(out, " in %s", field_text(frame, "object"));
    fputc('\n', out);
}

static void write_call(const Sheet *sheet, const json_t *finding)
{
    FILE *out = sheet->out;
    const json_t *forward = json_object_get(finding, "forward");
    if (field_text(finding, "op"))
        print_inert(out, DETAIL "in operation %s\n", field_text(finding, "op"));
    if (field_text(finding, "module"))
        print_inert(out, DETAIL "in module %s\n", field_text(finding, "module"));
    if (field_text(forward, "file")) {
        write_place(out, DETAIL "in the backward pass of ", forward);
        fputc('\n', out);
        write_source(sheet, "", source_of(forward));
    }
    const char *verb = kind_of(finding)->launched ? kind_of(finding)->launched : "launched";
    if (field_is_true(sheet->document, "backtrace")) {
        FIELD_EACH (frame, finding, "host_stack")
            write_frame(sheet, frame_index ? "  called" : verb, frame);
    } else if (field_length(finding, "host_stack") && !finding_is_at_host_line(finding)) {
        /* Then the stack holds the immediate caller, and after it the user's Python frames. */
        const json_t *second = field_item(finding, "host_stack", 1);
        write_frame(sheet, verb,
                    field_item(finding, "host_stack", second && !field_text(second, "object")));
    }
}

static void write_provenance(Job *job, FILE *out, const json_t *from)
{
    print_inert(out, DETAIL "not computed here: it came %s", field_text_or(from, "text", ""));
    write_place(out, " at ", from);
    write_doubt(out, from);
    fputc('\n', out);
    FIELD_EACH (suspect, from, "launches") {
        print_inert(out, DETAIL "  launch %lu, %s (%s)\n", field_count(suspect, "launch"),
                    kernel_label(job, suspect),
                    field_equals(suspect, "why", "copies")
                        ? "it also stores data that it has not computed"
                        : field_text_or(suspect, "why", ""));
    }
}

/* `shown` is the source line that was written last. */
static void show_line(const Sheet *sheet, SourceLine source, SourceLine *shown)
{
    if (source.file && !same_line(source, *shown))
        write_source(sheet, "", *shown = source);
}

static void write_fate(const Sheet *sheet, const json_t *finding, const json_t *fate,
                       SourceLine *shown)
{
    FILE *out = sheet->out;
    const char *name = field_text_or(fate, "fate", ""), *file = field_text(fate, "file");
    bool is_killed = !strcmp(name, "killed"), is_crash = !strcmp(name, "crash");
    uint64_t launch = field_count(fate, "launch");
    if (file && field_equals(finding, "file", file))
        show_line(sheet, source_of(fate), shown);
    fputs(DETAIL, out);
    paint(out, is_killed ? PAINT_WARNING : PAINT_ERROR);
    write_inert(out, fate_text(sheet->job, fate));
    paint(out, PAINT_PLAIN);
    if (field_text(fate, "kernel") && (is_crash || launch != field_count(finding, "launch"))) {
        fprintf(out, "%s in launch %lu%s", is_crash ? "," : "", launch, file ? "" : ", ");
        write_inert(out, file ? "" : kernel_label(sheet->job, fate));
    }
    write_place(out, " at ", fate);
    if (field_text(fate, "operation"))
        print_inert(out, ": %s", field_text(fate, "operation"));
    write_doubt(out, fate);
    fputc('\n', out);
}

/* A place with what happens there, which may be null. */
static void write_event(const Sheet *sheet, const json_t *place, const char *text,
                        SourceLine *shown)
{
    show_line(sheet, source_of(place), shown);
    if (!text)
        return;
    print_inert(sheet->out, DETAIL "%s", text);
    if (!field_text(place, "file") && field_text(place, "instruction"))
        print_inert(sheet->out, ", at offset 0x%lx: %s", field_count(place, "offset"),
                    field_text(place, "instruction"));
    fputc('\n', sheet->out);
}

static void write_related_and_details(const Sheet *sheet, const json_t *finding, SourceLine shown)
{
    FIELD_EACH (place, finding, "related") {
        if (field_text(place, "file") &&
            (!shown.file || !field_equals(place, "file", shown.file))) {
            write_place(sheet->out, DETAIL "and at ", place);
            fputs(":\n", sheet->out);
        }
        write_event(sheet, place, field_text(place, "text"), &shown);
        const json_t *before =
            place_index ? field_item(finding, "related", place_index - 1) : finding;
        if (!json_equal(json_object_get(place, "device_stack"),
                        json_object_get(before, "device_stack")))
            write_inlined(sheet, finding, place);
    }
    FIELD_EACH (detail, finding, "details")
        print_inert(sheet->out, DETAIL "%s\n", json_string_value(detail));
}

static void write_operation(Job *job, FILE *out, const json_t *finding)
{
    const char *address = field_text_or(json_object_get(finding, "came_from"), "address", "");
    print_inert(out, DETAIL "%s", operation_text(job, finding, "seen"));
    if (strtoull(address, NULL, 16))
        fprintf(out, " from address 0x%llx", strtoull(address, NULL, 16));
    for (const char *const *key = NAMES("block", "thread"); *key; key++)
        fprintf(out, "%s %s (%lu,%lu,%lu)", key[1] ? " in" : ",", *key,
                count_of(field_item(finding, *key, 0)), count_of(field_item(finding, *key, 1)),
                count_of(field_item(finding, *key, 2)));
    fputc('\n', out);
    if (field_text(finding, "instruction"))
        print_inert(out, DETAIL "at offset 0x%lx: %s\n", field_count(finding, "offset"),
                    field_text(finding, "instruction"));
}

void text_write_finding(const Sheet *sheet, const json_t *finding)
{
    FILE *out = sheet->out;
    SourceLine shown = {0};
    write_heading(sheet, finding);
    if (field_is_true(finding, "inferred"))
        fputs(DETAIL "this finding is " INFERRED "\n", out);
    if (!field_text(finding, "format")) { /* it is not about a value */
        write_event(sheet, finding, field_text(finding, "operation"), &shown);
        write_inlined(sheet, finding, finding);
        write_related_and_details(sheet, finding, shown);
        write_call(sheet, finding);
        return;
    }
    show_line(sheet, source_of(finding), &shown);
    write_operation(sheet->job, out, finding);
    write_inlined(sheet, finding, finding);
    if (field_is_given(finding, "tensor"))
        print_inert(out, DETAIL "%s\n", tensor_text(sheet->job, finding));
    if (field_is_given(finding, "came_from"))
        write_provenance(sheet->job, out, json_object_get(finding, "came_from"));
    write_call(sheet, finding);
    if (finding_last_step(finding) > field_count(finding, "step"))
        fprintf(out, DETAIL "last seen in step %lu\n", finding_last_step(finding));
    FIELD_EACH (fate, finding, "fates")
        write_fate(sheet, finding, fate, &shown);
    write_related_and_details(sheet, finding, shown);
    if (field_text(finding, "note"))
        print_inert(out, DETAIL "only a note: %s\n", field_text(finding, "note"));
}
