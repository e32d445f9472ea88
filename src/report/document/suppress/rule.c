#include "report/document/suppress/rule.h"

#include "base/inert.h"
#include "base/text_file.h"
#include "report/document/tools.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unictype.h>
#include <unistr.h>

enum {
    MAX_SUPPRESSIONS_SIZE = 16 << 20
};

static const struct {
    const char *name;
    const char *before, *after[2]; /* what a pattern may leave out at its start and at its end */
} keys[KEY_COUNT] = {
    [KEY_KIND] = {"kind"},
    [KEY_FORMAT] = {"format"},
    [KEY_KERNEL] = {"kernel", RETURN_TYPE, {"(*", "<*"}},
    [KEY_FILE] = {"file", "*/"},
    [KEY_LINE] = {"line"},
    [KEY_HOST_FUNCTION] = {"host-function", RETURN_TYPE, {"(*", "<*"}},
    [KEY_HOST_FILE] = {"host-file", "*/"},
    [KEY_HOST_LINE] = {"host-line"},
    [KEY_MODULE] = {"module", NULL, {".*"}},
};

typedef struct {
    Job *job;
    const char *path;
    unsigned line;
    bool has_version;
    Rules *rules;
    Rule *rule; /* the one being read, or null */
} Reader;

/* The length of the character at `text` if it can be shown, else 0. */
static size_t visible_length(const char *text)
{
    ucs4_t character;
    int length = u8_strmbtouc(&character, (const uint8_t *)text);
    bool is_visible = length > 0 && uc_is_print(character) && !character_is_active(character);
    return is_visible ? (size_t)length : 0;
}

static _Noreturn void reject(const Reader *r, unsigned line, const char *problem)
{
    size_t cut = strlen(r->path) - MIN(strlen(r->path), 90); /* a failure's message is short */
    char *message =
        job_format(r->job, "%s%s:%u: %s", cut ? "..." : "", r->path + cut, line, problem);
    for (char *at = message; *at; at += visible_length(at))
        if (!visible_length(at))
            *at = '?';
    fail(r->job, REASON_INTERNAL, "%s", message);
}

#define REJECT(r, ...) reject(r, (r)->line, job_format((r)->job, __VA_ARGS__))

/* Without the white space around it, which includes the no-break spaces of pasted text. */
static char *trimmed(char *text)
{
    char *start = NULL, *end = text;
    for (char *at = text; *at;) {
        ucs4_t character;
        int length = u8_mbtouc(&character, (const uint8_t *)at, strnlen(at, 4));
        if (!uc_is_property_white_space(character) && character != 0xfeff) {
            start = start ? start : at;
            end = at + length;
        }
        at += length;
    }
    *end = '\0';
    return start ? start : end;
}

/* A # inside a word is part of it, as in the names of lambdas. */
static char *without_comment(char *line)
{
    line = trimmed(line);
    char *at = strchr(line, '#');
    while (at && at != line && !isblank((unsigned char)at[-1]))
        at = strchr(at + 1, '#');
    if (at)
        *at = '\0';
    return trimmed(line);
}

static char *unquoted(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* Brackets are plain characters, since C++ names have them. */
static const char *as_pattern(const Reader *r, const char *value)
{
    Buffer pattern = {0};
    for (const char *at = value; *at; at++) {
        if (*at == '[' || *at == '\\')
            buffer_append(r->job, &pattern, "\\", 1);
        if (*at == '\\' && (!*++at || isalnum((unsigned char)*at)))
            REJECT(r, "a backslash goes only before punctuation; write paths with /");
        buffer_append(r->job, &pattern, at, 1);
    }
    buffer_append(r->job, &pattern, "", 1);
    return (const char *)pattern.items;
}

/* As at the end of edge.cu:16. */
static bool is_line_suffix(const char *text)
{
    return text[0] == ':' && text[1] && !text[1 + strspn(text + 1, "0123456789")];
}

const char *rule_literal(Job *job, const char *text, size_t length)
{
    Buffer value = {0};
    for (size_t i = 0, step; i < length; i += MAX(step, 1)) {
        step = visible_length(text + i);
        bool at_an_end = i == 0 || i + step == length;
        if (at_an_end && (step > 1 || text[i] == ' ')) { /* or trimming might take it */
            buffer_append(job, &value, "????", step);
            continue;
        }
        if (strchr("*?\\\"'", text[i]) || is_line_suffix(text + i) ||
            (text[i] == '#' && (i == 0 || text[i - 1] == ' ')))
            buffer_append(job, &value, "\\", 1);
        buffer_append(job, &value, step ? text + i : "?", MAX(step, 1));
    }
    buffer_append(job, &value, length ? "" : "*", length ? 1 : 2);
    return (const char *)value.items;
}

static void find_plain_parts(const Reader *r, RuleKey key, const char *pattern)
{
    char *first = NEW(r->job, char, strlen(pattern) + 1), *longest = first, *part = first;
    size_t most = 0;
    for (char *end = first; *pattern; pattern++, end++) {
        if (*pattern == '*' || *pattern == '?') {
            part = end + 1;
            continue;
        }
        *end = *(pattern += *pattern == '\\');
        if ((size_t)(end + 1 - part) > most) {
            most = (size_t)(end + 1 - part);
            longest = part;
        }
    }
    r->rule->plain_parts[key] = longest;
    if (key == KEY_KERNEL)
        r->rule->kernel_start = first;
}

static void add_patterns(const Reader *r, RuleKey key, const char *pattern)
{
    find_plain_parts(r, key, pattern);
    const char *before[] = {"", keys[key].before};
    const char *after[] = {"", keys[key].after[0], keys[key].after[1]};
    for (size_t i = 0; i < COUNT(before) && before[i]; i++)
        for (size_t j = 0; j < COUNT(after) && after[j]; j++)
            *VEC_ADD(r->job, &r->rule->patterns[key]) =
                job_format(r->job, "%s%s%s", before[i], pattern, after[j]);
}

/* 0 if there is none at `*text`, which moves past it. */
static unsigned line_number(char **text)
{
    *text += strspn(*text, " ");
    unsigned long number = isdigit((unsigned char)**text) ? strtoul(*text, text, 10) : 0;
    *text += strspn(*text, " ");
    return number > UINT_MAX ? 0 : (unsigned)number;
}

static LineRange read_lines(const Reader *r, RuleKey key, char *value)
{
    char *at = value;
    LineRange lines;
    lines.first = lines.last = line_number(&at);
    if (*at == '-') {
        at++;
        lines.last = line_number(&at);
    }
    if (*at || !lines.first || lines.last < lines.first)
        REJECT(r, "%s takes a number from 1 or a range such as 10-20, not '%.40s'", keys[key].name,
               value);
    return lines;
}

static void check_kind(const Reader *r, const char *pattern, const char *value)
{
    const char *all = "";
    for (size_t i = 0, known = kind_count() - 1; i < known; i++) {
        if (!fnmatch(pattern, kind_at(i)->id, 0))
            return;
        all = job_format(r->job, "%s%s%s", all,
                         !i              ? ""
                         : i + 1 < known ? ", "
                                         : " or ",
                         kind_at(i)->id);
    }
    REJECT(r, "kind is %s, not '%.40s'", all, value);
}

static void read_condition(const Reader *r, const char *name, char *value)
{
    RuleKey key = 0;
    while (key < KEY_COUNT && strcasecmp(name, keys[key].name) != 0)
        key++;
    if (key == KEY_COUNT)
        REJECT(r,
               "'%.30s' is not one of kind, format, kernel, file, line, host-function, "
               "host-file, host-line and module",
               name);
    if (!r->rule)
        REJECT(r, "%s belongs to no rule; start one with a name in brackets", name);
    if (r->rule->patterns[key].count)
        REJECT(r, "this rule already has a %s; start another for an alternative", name);
    if (!*value)
        REJECT(r, "%s has no value", name);

    /* The text report writes NaN and Inf. */
    for (char *at = value; *at && (key == KEY_KIND || key == KEY_FORMAT); at++)
        *at = (char)tolower((unsigned char)*at);
    const char *pattern = as_pattern(r, value), *colon = strrchr(value, ':');
    if (key == KEY_KIND)
        check_kind(r, pattern, value);
    if (key == KEY_FILE && colon && colon > value && colon[-1] != '\\' && is_line_suffix(colon))
        REJECT(r, "give the line by itself, as 'line = %.20s'", colon + 1);
    if (key == KEY_LINE)
        r->rule->lines = read_lines(r, key, value);
    if (key == KEY_HOST_LINE)
        r->rule->host_lines = read_lines(r, key, value);
    add_patterns(r, key, pattern);
}

static void end_rule(Reader *r)
{
    const Rule *rule = r->rule;
    if (!rule)
        return;
    size_t patterns = 0;
    for (RuleKey key = 0; key < KEY_COUNT; key++)
        patterns += rule->patterns[key].count;
    if (!patterns)
        reject(r, rule->written_at, "this rule has no condition; 'kind = *' matches everything");
    if (rule->lines.first && !rule->patterns[KEY_FILE].count)
        reject(r, rule->written_at, "this rule has a line but no file");
    if (rule->host_lines.first && !rule->patterns[KEY_HOST_FILE].count)
        reject(r, rule->written_at, "this rule has a host-line but no host-file");
    r->rule = NULL;
}

static void start_rule(Reader *r, char *line)
{
    end_rule(r);
    char *close = strchr(line, ']');
    if (!close)
        REJECT(r, "the rule's name lacks its closing ]");
    *close = '\0';
    if (*without_comment(close + 1))
        REJECT(r, "a rule's name ends at the first ], and only a comment may follow it");
    r->rule = VEC_ADD(r->job, r->rules);
    *r->rule = (Rule){
        .name = trimmed(line + 1), .path = r->path, .written_at = r->line, .kernel_start = ""};
}

static void read_line(Reader *r, char *line)
{
    line = trimmed(line);
    if (*line == '[' && r->has_version) {
        start_rule(r, line);
        return;
    }
    line = without_comment(line);
    if (!*line)
        return;
    char *value = strchr(line, '=');
    if (value) {
        *value = '\0';
        value = unquoted(trimmed(value + 1));
    }
    const char *name = trimmed(line);
    /* It may come again, where files were joined. */
    if (value && !strcasecmp(name, "version")) {
        end_rule(r);
        if (strcmp(value, SUPPRESSIONS_VERSION) != 0)
            REJECT(r, "this warpsan reads version " SUPPRESSIONS_VERSION ", not '%.20s'", value);
        r->has_version = true;
    } else if (!r->has_version) {
        REJECT(r, "a suppression file starts with 'version = " SUPPRESSIONS_VERSION "'");
    } else if (!value) {
        REJECT(r, "expected '[name]' or 'key = value', not '%.60s'", name);
    } else {
        read_condition(r, name, value);
    }
}

/* The file up to its first null byte, if it has one. */
static char *read_text(Job *job, const char *path, bool *has_null)
{
    Bytes text;
    int error = text_file_read(job, path, MAX_SUPPRESSIONS_SIZE, &text);
    if (error == EFBIG)
        fail(job, REASON_INTERNAL, "%.160s: a suppression file has at most %d MiB", path,
             MAX_SUPPRESSIONS_SIZE >> 20);
    if (error)
        fail(job, REASON_INTERNAL, "cannot read %.160s: %s", path, strerror(error));
    *has_null = memchr(text.data, 0, text.size);
    return (char *)text.data;
}

void rules_read(Job *job, const char *path, Rules *rules)
{
    Reader r = {.job = job, .path = path, .line = 1, .rules = rules};
    bool has_null;
    for (char *line = read_text(job, path, &has_null);; r.line++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = *end ? end + 1 + !strncmp(end, "\r\n", 2) : NULL;
        if (!next && has_null)
            REJECT(&r, "this is not UTF-8 text");
        *end = '\0';
        read_line(&r, line);
        if (!next)
            break;
        line = next;
    }
    end_rule(&r);
}
