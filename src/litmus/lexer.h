/* Splits a litmus file into tokens. Comments and quoted descriptions count as space. */
#pragma once

#include "litmus/test.h"

typedef struct {
    enum {
        TOKEN_END,
        TOKEN_WORD, /* may hold dots */
        TOKEN_NUMBER,
        TOKEN_SIGN
    } kind;
    const char *text;
    int32_t number;
    Position position;
} Token;

typedef struct {
    Job *job;
    const char *at, *end;
    Position position;
    Token token; /* the next one to be taken */
} Lexer;

/* Fails the job with "LINE:COLUMN: message". */
#define MALFORMED(lexer, where, format, ...)                                                       \
    fail((lexer)->job, REASON_INTERNAL, "%u:%u: " format, (where).line, (where).column,            \
         ##__VA_ARGS__)

/* `text` must have a zero after its last byte. */
Lexer lexer_open(Job *job, Bytes text);

Token lexer_take(Lexer *lexer);

/* Takes the next token, and gives the rest of its line as it is. */
const char *lexer_take_line(Lexer *lexer);

bool lexer_sees(const Lexer *lexer, const char *text);
bool lexer_accept(Lexer *lexer, const char *text);
void lexer_expect(Lexer *lexer, const char *text);
int32_t lexer_number(Lexer *lexer);

/* Fails, naming what was `wanted` and the token that came instead. */
_Noreturn void lexer_unexpected(const Lexer *lexer, const char *wanted);
