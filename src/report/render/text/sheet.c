#include "report/render/text/sheet.h"

#include "report/document/excerpts.h"
#include "report/render/terminal.h"

enum {
    LONGEST_SOURCE_LINE = 200
};

void write_place(FILE *out, const char *before, const json_t *object)
{
    SourceLine source = source_of(object);
    if (source.file)
        print_inert(out, "%s%s:%u", before, source.file, source.line);
}

void write_doubt(FILE *out, const json_t *object)
{
    if (doubt_of(object))
        fprintf(out, " (%s)", doubt_of(object));
}

bool write_source(const Sheet *sheet, const char *margin, SourceLine source)
{
    const char *text = source_text(sheet->document, source);
    if (!text)
        return false;
    fprintf(sheet->out, "%s%5u | ", margin, source.line);
    paint(sheet->out, PAINT_SOURCE);
    write_shortened(sheet->out, text, strlen(text), LONGEST_SOURCE_LINE);
    paint(sheet->out, PAINT_PLAIN);
    fputc('\n', sheet->out);
    return true;
}
