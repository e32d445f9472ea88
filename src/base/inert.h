/* Writes a user's text so that it stays text: it cannot act on a terminal, start a line of its own,
   or reorder what stands around it. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Whether it is a control or format character or a line separator, and not the tab. */
bool character_is_active(uint32_t character);

/* Those become \xNN, \uNNNN or \UNNNNNNNN, and so do bytes that are not UTF-8. */
void write_inert(FILE *out, const char *text);
void write_inert_part(FILE *out, const char *text, size_t length);

/* Writes `length` bytes inert, or else `limit` of them and "...". */
void write_shortened(FILE *out, const char *text, size_t length, size_t limit);

/* fprintf(), with every %s written inert. It knows %d, %u and %x, also with l and z, and %f, %g,
   %s and %%. A width or a precision cannot be `*`. */
void print_inert(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, with another way to write each %s. */
void print_escaped(FILE *out, void (*write_text)(FILE *out, const char *text), const char *format,
                   va_list arguments);

/* Writes "warpsan: " and one inert line to stderr. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
