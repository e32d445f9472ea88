#include "report/coverage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    LONGEST_NAME = 160,
    LONGEST_SOURCE_LINE = 200,
    LARGEST_SOURCE = 64 << 20
};

static void write_inert_part(FILE *out, const char *text, size_t length)
{
    for (const unsigned char *at = (const unsigned char *)text; length; length--, at++) {
        bool starts_c1 = at[0] == 0xc2 && length > 1 && at[1] < 0xa0;
        if ((*at < ' ' && *at != '\t') || *at == 0x7f || starts_c1)
            fprintf(out, "\\x%02x", *at);
        else
            fputc(*at, out);
    }
}

void write_inert(FILE *out, const char *text)
{
    write_inert_part(out, text, strlen(text));
}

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

static void write_source_line(FILE *out, SourceLine source)
{
    struct stat status;
    if (stat(source.file, &status) || !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE)
        return;
    FILE *file = fopen(source.file, "re");
    char *text = NULL;
    size_t capacity = 0;
    unsigned line = 0;
    while (file && line < source.line && getline(&text, &capacity, file) >= 0)
        line++;
    if (text && line == source.line) {
        fprintf(out, "%5u | ", line);
        write_shortened(out, text, strcspn(text, "\r\n"), LONGEST_SOURCE_LINE);
        fputc('\n', out);
    }
    free(text);
    if (file)
        fclose(file);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void write_finding(FILE *out, const Report *report, const Finding *finding)
{
    fprintf(out, "%s: %s (%s) born in ", severity_name(finding->severity), finding->title,
            finding->format);
    write_kernel(out, finding->kernel);
    if (finding->source.file) {
        fputs(" at ", out);
        write_inert(out, finding->source.file);
        fprintf(out, ":%u", finding->source.line);
    }
    if (report->processes > 1)
        fprintf(out, ", process %" PRIu32, finding->pid);
    fprintf(out, ", launch %" PRIu64, finding->launch);
    if (finding->replay)
        fprintf(out, " (replay %" PRIu64 " of a graph)", finding->replay);
    fprintf(out, ", %s%" PRIu64 " time%s\n", finding->count_is_exact ? "" : "at least ",
            finding->count, plural(finding->count));
    if (finding->source.file)
        write_source_line(out, finding->source);
    fprintf(out, "      |   %s in block (%u,%u,%u), thread (%u,%u,%u)\n", finding->operation,
            finding->block[0], finding->block[1], finding->block[2], finding->thread[0],
            finding->thread[1], finding->thread[2]);
    fprintf(out, "      |   at offset 0x%x: %s\n\n", finding->offset, finding->instruction);
}

void report_write_text(const Report *report, FILE *out, size_t limit)
{
    size_t shown = limit ? MIN(limit, report->findings.count) : report->findings.count;
    bool lacks_lines = false;
    for (size_t i = 0; i < shown; i++) {
        write_finding(out, report, &report->findings.items[i]);
        lacks_lines |= !report->findings.items[i].source.file;
    }
    if (shown < report->findings.count)
        fprintf(out, "%zu more not shown; --print-limit 0 shows all\n",
                report->findings.count - shown);
    if (lacks_lines)
        fputs("for source lines in your own kernels, build them with -lineinfo\n", out);
    VEC_EACH (remark, &report->remarks) {
        write_inert(out, *remark);
        fputc('\n', out);
    }
    coverage_write_text(report, out);
    fprintf(out, "ERROR SUMMARY: %zu errors, %zu warnings\n", report_count(report, SEVERITY_ERROR),
            report_count(report, SEVERITY_WARNING));
}
