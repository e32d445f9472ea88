#include "tools/diverge/report/branches.h"
#include "report/collect/coverage.h"
#include "report/document/excerpts.h"
#include "report/document/merge/incidents.h"
#include "report/collect/source/lines.h"
#include "report/render/text/measurements.h"
#include "report/document/ranks.h"
#include "tools/fence/report/series.h"
#include "report/render/terminal.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LONGEST_NAME = 160,
    LONGEST_SOURCE_LINE = 200,
    DEEPEST_STORY = 8
};

static void write_shortened(FILE *out, const char *text, size_t length, size_t limit)
{
    while (length > limit && limit && (text[limit] & 0xc0) == 0x80) /* inside a character */
        limit--;
    write_inert_part(out, text, MIN(length, limit));
    fputs(length > limit ? "..." : "", out);
}

void write_kernel(FILE *out, const char *name)
{
    if (!strncmp(name, "void ", 5))
        name += 5;
    size_t length = strlen(name);
    int depth = 0;
    for (size_t i = length; i-- > 1 && name[length - 1] == ')';) {
        depth += (name[i] == ')') - (name[i] == '(');
        if (!depth) {
            length = i;
            break;
        }
    }
    write_shortened(out, name, length, LONGEST_NAME);
}

bool write_source_after(FILE *out, const Report *report, const char *margin, SourceLine source)
{
    char *text = excerpt_line(report, source);
    if (!text)
        return false;
    fprintf(out, "%s%5u | ", margin, source.line);
    paint(out, PAINT_SOURCE);
    write_shortened(out, text, strlen(text), LONGEST_SOURCE_LINE);
    paint(out, PAINT_PLAIN);
    fputc('\n', out);
    free(text);
    return true;
}

static void write_source_line(FILE *out, const Report *report, SourceLine source)
{
    write_source_after(out, report, "", source);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Starts a line under a finding's heading. */
#define DETAIL "      |   "

static void write_place(FILE *out, const char *before, SourceLine source)
{
    if (!source.file)
        return;
    fputs(before, out);
    write_inert(out, source.file);
    fprintf(out, ":%u", source.line);
}

static bool same_line(SourceLine a, SourceLine b)
{
    return a.file && b.file && a.line == b.line && !strcmp(a.file, b.file);
}

static void write_inference(FILE *out, bool is_inferred, Link link)
{
    if (is_inferred)
        fprintf(out, " (%s)", inference_text(link));
}

static void write_heading(FILE *out, const Report *report, const Finding *finding)
{
    bool is_subnormal = !strcmp(finding->kind, "subnormal");
    paint(out, (Paint)finding->severity);
    fprintf(out, "%s: ", severity_name(finding->severity));
    paint(out, PAINT_STRONG);
    write_inert(out, finding->title);
    if (finding->format)
        print_inert(out, " (%s) %s", finding->format,
                    finding->role             ? finding->role
                    : finding->came_from.what ? "loaded"
                    : is_subnormal            ? "made"
                                              : "born");
    fputs(*finding->kernel ? " in " : "", out);
    write_kernel(out, finding->kernel);
    write_place(out, " at ", finding->source);
    paint(out, PAINT_PLAIN);
    if (finding->ranks.count)
        fprintf(out, ", rank %" PRIu32, finding->rank);
    else if (report->processes > 1)
        fprintf(out, ", process %" PRIu32, finding->pid);
    if (finding->call.step)
        fprintf(out, ", step %" PRIu64, finding->call.step);
    if (finding->launch)
        fprintf(out, ", launch %" PRIu64, finding->launch);
    if (finding->replay)
        fprintf(out, " (replay %" PRIu64 " of a graph)", finding->replay);
    if (finding->format || finding->count > 1)
        fprintf(out, ", %s%" PRIu64 " time%s", finding->count_is_exact ? "" : "at least ",
                finding->count, plural(finding->count));
    if (finding->ranks.count > 1) {
        fputs(" in ", out);
        rank_list_write(out, &finding->ranks);
    }
    fputc('\n', out);
}

static void write_call(FILE *out, const Report *report, const Finding *finding)
{
    const HostCall *call = &finding->call;
    if (call->module) {
        fputs(DETAIL "in module ", out);
        write_inert(out, call->module);
        fputc('\n', out);
    }
    if (call->forward.file) {
        write_place(out, DETAIL "in the backward pass of ", call->forward);
        fputc('\n', out);
        write_source_line(out, report, call->forward);
    }
    bool is_shown = false;
    VEC_EACH (frame, &call->stack)
        is_shown |= same_line(frame->source, finding->source);
    /* Without --backtrace the stack holds the immediate caller, then the user's Python frames. */
    size_t first = !report->shows_stacks && call->stack.count > 1 && !call->stack.items[1].object;
    for (size_t i = first;
         i < call->stack.count && (report->shows_stacks || (i == first && !is_shown)); i++) {
        const HostFrame *frame = &call->stack.items[i];
        const char *verb = strcmp(finding->kind, "transfer") != 0 ? "launched" : "copied";
        fprintf(out, DETAIL "%s from ", i > first ? "  called" : verb);
        write_kernel(out, frame->function ? frame->function : "?");
        write_place(out, " at ", frame->source);
        if (!frame->source.file && frame->object) {
            fputs(" in ", out);
            write_inert(out, frame->object);
        }
        fputc('\n', out);
    }
}

static void write_provenance(FILE *out, const Provenance *from)
{
    fputs(DETAIL "not computed here: it came ", out);
    write_inert(out, from->text);
    write_place(out, " at ", from->source);
    write_inference(out, from->is_inferred, LINK_NONE);
    fputc('\n', out);
    VEC_EACH (suspect, &from->suspects) {
        fprintf(out, DETAIL "  launch %" PRIu64 ", ", suspect->launch);
        write_kernel(out, suspect->kernel);
        print_inert(out, " (%s)\n",
                    strcmp(suspect->why, "copies") != 0
                        ? suspect->why
                        : "it also stores data that it has not computed");
    }
}

static void write_fate(FILE *out, const Report *report, const Finding *finding, const Fate *fate,
                       SourceLine *shown)
{
    bool is_killed = !strcmp(fate->fate, "killed"), is_crash = !strcmp(fate->fate, "crash");
    bool is_near = fate->source.file && finding->source.file &&
                   !strcmp(fate->source.file, finding->source.file);
    if (is_near && !same_line(fate->source, *shown))
        write_source_line(out, report, *shown = fate->source);
    fputs(DETAIL, out);
    paint(out, is_killed ? PAINT_WARNING : PAINT_ERROR);
    write_inert(out, fate_text(fate->fate, fate->by));
    if (is_killed)
        print_inert(out, " by %s", fate->by);
    fputs(fate->as_nan ? as_nan_text(fate->fate) : "", out);
    paint(out, PAINT_PLAIN);
    if (fate->kernel && (is_crash || fate->launch != finding->launch)) {
        fprintf(out, "%s in launch %" PRIu64 "%s", is_crash ? "," : "", fate->launch,
                fate->source.file ? "" : ", ");
        if (!fate->source.file)
            write_kernel(out, fate->kernel);
    }
    write_place(out, " at ", fate->source);
    if (fate->detail)
        print_inert(out, ": %s", fate->detail);
    write_inference(out, fate->is_inferred, fate->link);
    fputc('\n', out);
}

static void write_related(FILE *out, const Report *report, const Related *place, SourceLine *shown)
{
    if (place->source.file && !same_line(place->source, *shown))
        write_source_line(out, report, *shown = place->source);
    if (!place->text)
        return;
    fputs(DETAIL, out);
    write_inert(out, place->text);
    if (!place->source.file && place->instruction)
        print_inert(out, ", at offset 0x%x: %s", place->offset, place->instruction);
    fputc('\n', out);
}

static void write_related_and_details(FILE *out, const Report *report, const Finding *finding,
                                      SourceLine shown)
{
    VEC_EACH (place, &finding->related) {
        if (place->source.file && (!shown.file || strcmp(place->source.file, shown.file) != 0)) {
            write_place(out, DETAIL "and at ", place->source);
            fputs(":\n", out);
        }
        write_related(out, report, place, &shown);
    }
    VEC_EACH (detail, &finding->details) {
        if (!detail->text)
            continue;
        fputs(DETAIL, out);
        write_inert(out, detail->text);
        fputc('\n', out);
    }
}

/* A finding that is not about a value: its places, each with what happens there. */
static void write_places(FILE *out, const Report *report, const Finding *finding)
{
    SourceLine shown = {0};
    write_related(out, report,
                  &(Related){finding->role, finding->operation, finding->source, finding->offset,
                             finding->instruction},
                  &shown);
    write_related_and_details(out, report, finding, shown);
    write_call(out, report, finding);
}

void report_write_finding(FILE *out, const Report *report, const Finding *finding)
{
    SourceLine shown = finding->source;
    write_heading(out, report, finding);
    if (finding->is_inferred)
        fprintf(out, DETAIL "this finding is %s\n", inference_text(LINK_NONE));
    if (!finding->format) {
        write_places(out, report, finding);
        return;
    }
    if (shown.file)
        write_source_line(out, report, shown);
    const char *operation = finding->operation ? finding->operation : "seen";
    print_inert(out, DETAIL "%s", operation);
    if (finding->value && !strcmp(finding->value, "-inf") && !strstr(operation, "inf"))
        fputs(" gave -inf", out);
    if (finding->came_from.address)
        fprintf(out, " from address 0x%" PRIx64, finding->came_from.address);
    fprintf(out, " in block (%u,%u,%u), thread (%u,%u,%u)\n", finding->block[0], finding->block[1],
            finding->block[2], finding->thread[0], finding->thread[1], finding->thread[2]);
    if (finding->instruction)
        print_inert(out, DETAIL "at offset 0x%x: %s\n", finding->offset, finding->instruction);
    if (finding->came_from.what)
        write_provenance(out, &finding->came_from);
    write_call(out, report, finding);
    if (finding_last_step(finding) > finding->call.step)
        fprintf(out, DETAIL "last seen in step %" PRIu64 "\n", finding->last_step);
    VEC_EACH (fate, &finding->fates)
        write_fate(out, report, finding, fate, &shown);
    write_related_and_details(out, report, finding, shown);
    if (finding->excuse)
        print_inert(out, DETAIL "only a note: %s\n", finding->excuse);
}

static bool is_visible(const Report *report, const Finding *finding)
{
    return finding->severity != SEVERITY_NOTE || report->show_notes;
}

static const Finding *cause_of(const Report *report, const Finding *finding)
{
    return finding->cause ? &report->findings.items[finding->cause - 1] : NULL;
}

/* The finding under which this one is told, or null. A note leads only notes, and causes that go
   round in a circle lead nothing. */
static const Finding *leader_of(const Report *report, const Finding *finding)
{
    const Finding *cause = cause_of(report, finding), *earlier = cause;
    for (unsigned depth = 0; earlier && depth < DEEPEST_STORY; depth++)
        earlier = cause_of(report, earlier);
    bool leads = cause && !earlier &&
                 (cause->severity == SEVERITY_NOTE) == (finding->severity == SEVERITY_NOTE);
    return leads ? cause : NULL;
}

static void write_lead(FILE *out, const Report *report, const Finding *cause, const Finding *effect)
{
    if (leader_of(report, cause)) {
        print_inert(out, "  the %s", cause->title);
        write_place(out, " at ", cause->source);
        fputs(" in turn led to this", out);
    } else {
        fputs("  it led to this", out);
    }
    write_inference(out, effect->cause_is_inferred, effect->cause_link);
    fputs(":\n", out);
}

/* A finding, and those that it led to. Gives how many of them it wrote. */
static size_t write_story(FILE *out, const Report *report, const Finding *first, size_t limit)
{
    size_t written = 1;
    report_write_finding(out, report, first);
    VEC_EACH (finding, &report->findings) {
        if (cause_of(report, finding) != first || !leader_of(report, finding) || written == limit)
            continue;
        write_lead(out, report, first, finding);
        written += write_story(out, report, finding, limit - written);
    }
    return written;
}

static bool is_like(const Finding *a, const Finding *b)
{
    return !strcmp(a->kind, b->kind) && a->format && b->format && !strcmp(a->format, b->format);
}

/* How many errors and warnings there are of each kind and format. */
static void write_totals(FILE *out, const Report *report)
{
    enum {
        MOST_TOTALS = 32
    };
    const Finding *firsts[MOST_TOTALS];
    size_t counts[MOST_TOTALS] = {0}, used = 0;
    VEC_EACH (finding, &report->findings) {
        size_t i = 0;
        while (i < used && !is_like(finding, firsts[i]))
            i++;
        if (finding->severity == SEVERITY_NOTE || !finding->format || i == MOST_TOTALS)
            continue;
        firsts[i] = finding;
        counts[i]++;
        used = MAX(used, i + 1);
    }
    for (size_t i = 0; used > 1 && i < used; i++)
        print_inert(out, "%s%zu %s (%s)", i ? ", " : "findings: ", counts[i], firsts[i]->title,
                    firsts[i]->format);
    fputs(used > 1 ? "\n" : "", out);
}

static void write_findings(FILE *out, const Report *report, size_t limit)
{
    size_t visible = 0, written = 0;
    const char *flag = NULL;
    VEC_EACH (finding, &report->findings) {
        visible += is_visible(report, finding);
        if (!is_visible(report, finding) || leader_of(report, finding) || written == limit)
            continue;
        written += write_story(out, report, finding, limit - written);
        fputc('\n', out);
        if (!finding->source.file && finding->instruction)
            flag = line_flag(finding->kernel);
    }
    write_totals(out, report);
    size_t hidden = report->findings.count - visible;
    if (written < visible)
        fprintf(out, "%zu more not shown; --print-limit 0 shows all\n", visible - written);
    if (hidden)
        fprintf(out, "%zu note%s not shown; --show-notes shows them\n", hidden, plural(hidden));
    if (report->suppressed)
        fprintf(out, "%zu finding%s suppressed\n", report->suppressed, plural(report->suppressed));
    if (flag)
        fprintf(out, "for source lines in your own kernels, build them with %s\n", flag);
}

static void write_flow(FILE *out, const Report *report)
{
    const FlowStep *previous = NULL;
    VEC_EACH (step, &report->flow) {
        if (!previous || step->launch != previous->launch ||
            strcmp(step->kernel, previous->kernel) != 0) {
            fputs("flow in ", out);
            write_kernel(out, step->kernel);
            fprintf(out, ", launch %" PRIu64 "\n", step->launch);
        }
        print_inert(out, "  %-13s %-4s %s ; before", step->what, step->format, step->instruction);
        VEC_EACH (operand, &step->operands)
            print_inert(out, "%s %s", operand == step->operands.items ? "" : ",", *operand);
        if (step->result)
            print_inert(out, "; after %s", step->result);
        write_place(out, " ; ", step->source);
        fputc('\n', out);
        previous = step;
    }
    fputs(previous ? "\n" : "", out);
}

static void write_bar(FILE *out, const char *label, uint64_t count, uint64_t largest)
{
    static const char bar[] = "########################################";
    if (count)
        fprintf(out, "  %-11s %14" PRIu64 " %.*s\n", label, count,
                1 + (int)((sizeof bar - 2) * ((double)count / (double)largest)), bar);
}

static void write_histogram(FILE *out, const Histogram *histogram)
{
    uint64_t largest = MAX(MAX(histogram->zeros, histogram->subnormals), histogram->nonfinite);
    VEC_EACH (bin, &histogram->bins)
        largest = MAX(largest, bin->count);
    print_inert(out, "exponents of %s results in ", histogram->format);
    write_kernel(out, histogram->kernel);
    fputc('\n', out);
    write_bar(out, "zero", histogram->zeros, largest);
    write_bar(out, "subnormal", histogram->subnormals, largest);
    VEC_EACH (bin, &histogram->bins) {
        char label[16];
        snprintf(label, sizeof label, "2^%d", bin->exponent);
        write_bar(out, label, bin->count, largest);
    }
    write_bar(out, "Inf or NaN", histogram->nonfinite, largest);
    fputc('\n', out);
}

static void write_summary(FILE *out, const Report *report)
{
    size_t errors = report_count(report, SEVERITY_ERROR);
    size_t warnings = report_count(report, SEVERITY_WARNING);
    unsigned lapses = report_lapses(report);
    bool is_clean = !warnings && !report->remarks.count && coverage_is_whole(report) && !lapses &&
                    !ranks_have_gaps(&report->ranks);
    paint(out, errors ? PAINT_ERROR : is_clean ? PAINT_GOOD : PAINT_WARNING);
    fprintf(out, "ERROR SUMMARY: %zu errors, %zu warnings", errors, warnings);
    Job job = {0};
    if (lapses)
        fprintf(out, "; INCOMPLETE: %s", lapses_text(&job, lapses));
    job_release(&job);
    paint(out, PAINT_PLAIN);
    fputc('\n', out);
}

void report_write_text(const Report *report, FILE *out, size_t limit)
{
    if (report_is_measurement(report)) {
        measurement_write_text(report, out);
        return;
    }
    ranks_write_origins(out, report);
    VEC_EACH (histogram, &report->histograms)
        write_histogram(out, histogram);
    write_flow(out, report);
    write_findings(out, report, limit ? limit : SIZE_MAX);
    branches_write_text(report, out, limit ? limit : SIZE_MAX);
    if (report->series)
        series_write_text(report->series, out);
    VEC_EACH (remark, &report->remarks) {
        write_inert(out, *remark);
        fputc('\n', out);
    }
    ranks_write_coverage(out, &report->ranks);
    coverage_write_text(report, out);
    write_summary(out, report);
}
