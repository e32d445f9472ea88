#include "base/inert.h"

#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

bool character_is_active(uint32_t character)
{
    uint32_t active =
        UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp;
    return character != '\t' && uc_is_general_category_withtable(character, active);
}

void write_inert_part(FILE *out, const char *text, size_t length)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + length, *unwritten = at;
    while (at < end) {
        ucs4_t character;
        int size = u8_mbtoucr(&character, at, (size_t)(end - at));
        if (size > 0 && !character_is_active(character)) {
            at += size;
            continue;
        }
        fwrite(unwritten, 1, (size_t)(at - unwritten), out);
        if (size <= 1)
            fprintf(out, "\\x%02x", *at);
        else
            fprintf(out, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
        unwritten = at += size > 1 ? size : 1;
    }
    fwrite(unwritten, 1, (size_t)(end - unwritten), out);
}

void write_inert(FILE *out, const char *text)
{
    write_inert_part(out, text, strlen(text));
}

void print_escaped(FILE *out, void (*write_text)(FILE *out, const char *text), const char *format,
                   va_list arguments)
{
    for (const char *start; (start = strchr(format, '%'));) {
        fwrite(format, 1, (size_t)(start - format), out);
        const char *letter = start + 1 + strcspn(start + 1, "%dfgsux");
        char conversion[16], *text;
        snprintf(conversion, sizeof conversion, "%.*s", (int)(letter + 1 - start), start);
        format = letter + 1;
        if (*letter == '%') {
            fputc('%', out);
        } else if (*letter == 's') {
            if (asprintf(&text, conversion, va_arg(arguments, const char *)) < 0)
                continue;
            write_text(out, text);
            free(text);
        } else if (*letter == 'f' || *letter == 'g') { /* NOLINT(bugprone-branch-clone) */
            fprintf(out, conversion, va_arg(arguments, double));
        } else if (strpbrk(conversion, "lz")) {
            fprintf(out, conversion, va_arg(arguments, long long));
        } else {
            fprintf(out, conversion, va_arg(arguments, int));
        }
    }
    fputs(format, out);
}

void print_inert(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_escaped(out, write_inert, format, arguments);
    va_end(arguments);
}

void complain(const char *format, ...)
{
    char text[1024], line[4 * sizeof text + 16] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* In one piece, since other ranks may share the stream. */
    FILE *out = fmemopen(line, sizeof line, "w");
    print_inert(out ? out : stderr, "warpsan: %s\n", text);
    if (out && !fclose(out))
        fputs(line, stderr);
}

void write_shortened(FILE *out, const char *text, size_t length, size_t limit)
{
    while (length > limit && limit && (text[limit] & 0xc0) == 0x80) /* inside a character */
        limit--;
    write_inert_part(out, text, length < limit ? length : limit);
    fputs(length > limit ? "..." : "", out);
}
