#include "litmus/lexer.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    LONGEST_TOKEN = 64
};

static bool comes(const Lexer *lexer, const char *text)
{
    return !strncmp(lexer->at, text, strlen(text));
}

static void advance(Lexer *lexer, size_t bytes)
{
    for (; bytes; bytes--, lexer->at++) {
        bool continues_character = (*lexer->at & 0xc0) == 0x80;
        if (*lexer->at == '\n')
            lexer->position = (Position){lexer->position.line + 1, 1};
        else
            lexer->position.column += !continues_character;
    }
}

static bool skip_enclosed(Lexer *lexer, const char *open, const char *close)
{
    if (!comes(lexer, open))
        return false;
    const char *last = strstr(lexer->at + strlen(open), close);
    if (!last)
        MALFORMED(lexer, lexer->position, "this %s is never closed", open);
    advance(lexer, (size_t)(last - lexer->at) + strlen(close));
    return true;
}

static void skip_space(Lexer *lexer)
{
    do
        advance(lexer, strspn(lexer->at, " \t\r\n"));
    while (skip_enclosed(lexer, "\"", "\"") || skip_enclosed(lexer, "(*", "*)"));
}

static size_t word_length(const char *text)
{
    size_t length = 1;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '.')
        length++;
    return length;
}

static int32_t number_of(const Lexer *lexer, const Token *token)
{
    char *end;
    long long number = strtoll(token->text, &end, strpbrk(token->text, "xX") ? 16 : 10);
    if (*end || number < INT32_MIN || number > INT32_MAX)
        MALFORMED(lexer, token->position, "%s is not a 32-bit signed integer", token->text);
    return (int32_t)number;
}

static Token scan(Lexer *lexer)
{
    skip_space(lexer);
    Token token = {TOKEN_SIGN, "", .position = lexer->position};
    const unsigned char *at = (const unsigned char *)lexer->at;
    size_t length = 1;
    if (lexer->at == lexer->end)
        return (Token){TOKEN_END, "", .position = lexer->position};
    if (isalpha(*at) || *at == '_' || isdigit(at[*at == '-'])) {
        token.kind = isdigit(at[*at == '-']) ? TOKEN_NUMBER : TOKEN_WORD;
        length = word_length(lexer->at);
    } else if (comes(lexer, "==") || comes(lexer, "!=") || comes(lexer, "/\\") ||
               comes(lexer, "\\/")) {
        length = 2;
    } else if (!ispunct(*at)) {
        MALFORMED(lexer, token.position,
                  "unexpected byte 0x%02x; outside comments and descriptions a test is ASCII", *at);
    }
    if (length > LONGEST_TOKEN)
        MALFORMED(lexer, token.position, "a word has at most %d characters", LONGEST_TOKEN);
    token.text = job_format(lexer->job, "%.*s", (int)length, lexer->at);
    if (token.kind == TOKEN_NUMBER)
        token.number = number_of(lexer, &token);
    advance(lexer, length);
    return token;
}

Lexer lexer_open(Job *job, Bytes text)
{
    Lexer lexer = {job, (const char *)text.data, (const char *)text.data + text.size, {1, 1}};
    lexer.token = scan(&lexer);
    return lexer;
}

Token lexer_take(Lexer *lexer)
{
    Token taken = lexer->token;
    lexer->token = scan(lexer);
    return taken;
}

const char *lexer_take_line(Lexer *lexer)
{
    advance(lexer, strspn(lexer->at, " \t"));
    const char *line = lexer->at;
    size_t length = strcspn(line, "\r\n");
    advance(lexer, length);
    lexer_take(lexer);
    while (length && isblank((unsigned char)line[length - 1]))
        length--;
    return job_format(lexer->job, "%.*s", (int)length, line);
}

bool lexer_sees(const Lexer *lexer, const char *text)
{
    return !strcmp(lexer->token.text, text);
}

bool lexer_accept(Lexer *lexer, const char *text)
{
    bool seen = lexer_sees(lexer, text);
    if (seen)
        lexer_take(lexer);
    return seen;
}

void lexer_expect(Lexer *lexer, const char *text)
{
    if (!lexer_accept(lexer, text))
        lexer_unexpected(lexer, job_format(lexer->job, "'%s'", text));
}

int32_t lexer_number(Lexer *lexer)
{
    if (lexer->token.kind != TOKEN_NUMBER)
        lexer_unexpected(lexer, "a number");
    return lexer_take(lexer).number;
}

void lexer_unexpected(const Lexer *lexer, const char *wanted)
{
    const Token *token = &lexer->token;
    if (token->kind == TOKEN_END)
        MALFORMED(lexer, token->position, "expected %s, but the file ends", wanted);
    MALFORMED(lexer, token->position, "expected %s, not '%s'", wanted, token->text);
}
