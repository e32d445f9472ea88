/* A secret is known by the name that it is given to, or by its own shape. */
#include "report/document/secrets.h"

#include "base/shell.h"
#include "base/vec.h"

#include <ctype.h>
#include <strings.h>

#define MASK "***"
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_CHARACTERS ALPHANUMERIC "_.-"
#define SPACES " \t\r\n"

typedef struct {
    const char *start;
    size_t length;
} Text;

typedef enum {
    NAMES_OTHER,
    NAMES_LIKELY_SECRET, /* unless the value is a small number */
    NAMES_SECRET
} Naming;

/* `list` has a space after each word. */
static bool is_among(Text word, const char *list)
{
    for (size_t length; *list; list += length + 1) {
        length = strcspn(list, " ");
        if (length == word.length && !strncasecmp(word.start, list, length))
            return true;
    }
    return false;
}

/* Takes the last word off a name, be it in snake, kebab or camel case. */
static Text take_word(Text *name)
{
    const unsigned char *text = (const unsigned char *)name->start;
    while (name->length && !isalpha(text[name->length - 1]))
        name->length--;
    size_t end = name->length;
    while (
        name->length && isalpha(text[name->length - 1]) &&
        (name->length == end || !(isupper(text[name->length]) && islower(text[name->length - 1]))))
        name->length--;
    return (Text){name->start + name->length, end - name->length};
}

/* Words may be joined, as in PGPASSWORD and apikey. */
static bool take_ending(Text *word, const char *ending)
{
    size_t length = strlen(ending);
    if (word->length < length ||
        strncasecmp(word->start + word->length - length, ending, length) != 0)
        return false;
    word->length -= length;
    return true;
}

static Naming judge_name(Text name)
{
    /* Models have tokens, and tables have keys. */
    static const char ordinary[] =
        "add added answer audio begin blank bos by cache class cls column config context data "
        "dataset decoder default dict doc embedding end eod eos eot eval feature field filter "
        "first "
        "foreign forward backward group hash image img index input instance json label last layer "
        "loss mask max meta metric min monitor multi n new next no num obs output pad padding "
        "partition per placeholder prefix prompt query question response reward row sep single "
        "skip sort source special split start state stop suffix target text think top train two "
        "unk val value video without ";
    static const char access[] = "access api app auth license master private secret session ";
    Text word = take_word(&name);
    if (is_among(word, "value str string "))
        word = take_word(&name);
    Text before = take_word(&name);
    if (is_among(before, "no without "))
        return NAMES_OTHER;
    if (take_ending(&word, "password") || take_ending(&word, "passwd") ||
        take_ending(&word, "secret") ||
        is_among(word, "passphrase passcode secrets credential credentials authorization cookie "))
        return NAMES_SECRET;
    if (is_among(word, "keys tokens "))
        return is_among(before, access) ? NAMES_LIKELY_SECRET : NAMES_OTHER;
    bool is_likely = is_among(word, "key token pass pwd auth bearer jwt pat sig signature ");
    if (!is_likely && take_ending(&word, "token"))
        return is_among(word, ordinary) ? NAMES_OTHER : NAMES_LIKELY_SECRET;
    if (!is_likely && take_ending(&word, "key"))
        return is_among(word, access) ? NAMES_LIKELY_SECRET : NAMES_OTHER;
    return is_likely && !is_among(before, ordinary) ? NAMES_LIKELY_SECRET : NAMES_OTHER;
}

static bool is_secret(Naming naming, Text value)
{
    enum {
        LONGEST_COUNT = 5
    };
    size_t digits = 0;
    while (digits < value.length && isdigit((unsigned char)value.start[digits]))
        digits++;
    bool is_count = digits == value.length && digits <= LONGEST_COUNT;
    return value.length && !is_among(value, "true false none null ") &&
           (naming == NAMES_SECRET || (naming == NAMES_LIKELY_SECRET && !is_count));
}

/* A value may start with a dash too. */
static bool is_option(Text word)
{
    return word.start[0] == '-' && (word.start[1] == '-' || word.length <= 2);
}

/* By the prefixes that issuers give their tokens so that scanners find them. */
static bool has_tokens_shape(Text word)
{
    static const char *const prefixes[] = {
        "hf_",       "sk-",         "sk_live_", "ghp_",  "gho_",  "ghu_",   "ghs_",
        "ghr_",      "github_pat_", "glpat-",   "xoxb-", "xoxp-", "nvapi-", "pypi-",
        "wandb_v1_", "gsk_",        "AIza",     "AKIA",  "ASIA",  "ya29.",  "eyJ"};
    enum {
        SHORTEST_RANDOM_PART = 16
    };
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        if (strncmp(word.start, prefixes[i], strlen(prefixes[i])) != 0)
            continue;
        /* A name such as hf_model_for_testing has no such part. */
        for (size_t at = strlen(prefixes[i]), run = 0; at < word.length; at++) {
            run = isalnum((unsigned char)word.start[at]) ? run + 1 : 0;
            if (run == SHORTEST_RANDOM_PART)
                return true;
        }
    }
    return false;
}

/* Within a longer text: up to its closing quote, or to what separates it from the next. */
static Text inner_value(const char *start)
{
    size_t length = 0;
    bool is_escaped = start[0] == '\\' && start[1] == '"';
    start += is_escaped;
    if (*start == '\'' || *start == '"') {
        while (start[1 + length] && start[1 + length] != *start)
            length += 1 + (!is_escaped && start[1 + length] == '\\' && start[2 + length]);
        return (Text){start + 1, length - (is_escaped && length && start[length] == '\\')};
    }
    for (;; length++) {
        length += strcspn(start + length, SPACES "&;|,'\")}");
        const char *next = start + length + 1;
        if (start[length] != ',' || strchr(SPACES "\"", *next) ||
            next[strspn(next, NAME_CHARACTERS)] == '=')
            return (Text){start, length};
    }
}

/* What is given to a name: by `=`, as an option's value, or in JSON or a header. */
static Text value_of(const char *word, Text name, bool is_script)
{
    const char *end = name.start + name.length, *after = end + strspn(end, "\\\"'");
    bool is_first = name.start == word + strspn(word, "+");
    if (*end == '=')
        return is_first && !is_script ? (Text){end + 1, strlen(end + 1)} : inner_value(end + 1);
    if (*name.start == '-' && *end && strchr(SPACES, *end)) {
        end += strspn(end, SPACES);
        return is_option((Text){end, strcspn(end, SPACES)}) ? (Text){end} : inner_value(end);
    }
    if (*after != ':' || after[1] == '/')
        return (Text){end};
    const char *value = after + 1 + strspn(after + 1, " ");
    if (after > end)
        return inner_value(value);
    bool is_header = is_first || strchr("'\"=", name.start[-1]);
    return (Text){value, is_header ? strcspn(value, "'\"\n") : 0};
}

/* After the :// of a URL: its password, or a user name that is long enough to be a token. */
static Text secret_of_url(const char *start)
{
    enum {
        SHORTEST_TOKEN = 20
    };
    const char *end = memrchr(start, '@', strcspn(start, SPACES "/'\""));
    const char *colon = end ? memchr(start, ':', (size_t)(end - start)) : NULL;
    if (colon && colon + 1 < end)
        return (Text){colon + 1, (size_t)(end - colon - 1)};
    return (Text){start, end && end - start >= SHORTEST_TOKEN ? (size_t)(end - start) : 0};
}

/* The secret that `name`, a part of `word`, is or leads to. It is empty if there is none. */
static Text secret_at(const char *word, Text name, bool is_script)
{
    static const char pem[] = "-----BEGIN";
    const char *end = name.start + name.length;
    if (has_tokens_shape(name))
        return name;
    if (!strncmp(name.start, pem, strlen(pem)))
        return (Text){name.start, strlen(name.start)};
    if (!strncmp(end, "://", 3))
        return secret_of_url(end + 3);
    if (is_among(name, "bearer ") && *end == ' ')
        return inner_value(end + 1);
    Naming naming = judge_name(name);
    Text value = naming ? value_of(word, name, is_script) : (Text){end};
    return is_secret(naming, value) ? value : (Text){end};
}

static char *mask_within(Job *job, char *word, bool is_script)
{
    Buffer masked = {0};
    const char *copied = word;
    for (const char *at = word; *(at += strcspn(at, NAME_CHARACTERS));) {
        Text name = {at, strspn(at, NAME_CHARACTERS)}, secret = secret_at(word, name, is_script);
        at += name.length;
        if (!secret.length)
            continue;
        buffer_append(job, &masked, copied, (size_t)(secret.start - copied));
        buffer_append(job, &masked, MASK, strlen(MASK));
        copied = at = secret.start + secret.length;
    }
    if (!masked.count)
        return word;
    buffer_append(job, &masked, copied, strlen(copied) + 1);
    return (char *)masked.items;
}

static bool is_secret_of(const char *option, const char *word)
{
    Text name = {option, strspn(option, NAME_CHARACTERS)}, value = {word, strlen(word)};
    return *option == '-' && !option[name.length] && !is_option(value) &&
           is_secret(judge_name(name), value);
}

char **secrets_mask(Job *job, char *const *command)
{
    VEC(char *) masked = {0};
    for (char *const *word = command; *word; word++) {
        const char *before = word > command ? word[-1] : "";
        *VEC_ADD(job, &masked) = is_secret_of(before, *word)
                                     ? MASK
                                     : mask_within(job, *word, shell_is_script_flag(before));
    }
    *VEC_ADD(job, &masked) = NULL;
    return masked.items;
}
