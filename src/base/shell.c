#include "base/shell.h"

#include "base/vec.h"

const char *shell_quote(Job *job, const char *word)
{
    if (*word && !word[strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                    "abcdefghijklmnopqrstuvwxyz%+,-./:=@_")])
        return word;
    static const char quote[] = "'\\''";
    Buffer text = {0};
    buffer_append(job, &text, "'", 1);
    for (; *word; word++)
        buffer_append(job, &text, *word == '\'' ? quote : word, *word == '\'' ? strlen(quote) : 1);
    buffer_append(job, &text, "'", 2);
    return (const char *)text.items;
}

const char *shell_join(Job *job, char *const *words)
{
    Buffer line = {0};
    for (char *const *word = words; *word; word++) {
        const char *quoted = shell_quote(job, *word);
        buffer_append(job, &line, " ", word > words);
        buffer_append(job, &line, quoted, strlen(quoted));
    }
    buffer_append(job, &line, "", 1);
    return (const char *)line.items;
}

char **shell_split(Job *job, const char *script)
{
    static const char between[] = " \t\n;&|<>()`";
    VEC(char *) words = {0};
    char *end = NEW(job, char, strlen(script) + 1);
    for (const char *at = script; *(at += strspn(at, between)); *end++ = '\0') {
        *VEC_ADD(job, &words) = end;
        for (char quote = 0; *at && (quote || !strchr(between, *at)); at++) {
            if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '\'' || *at == '"'))
                quote = *at;
            else
                *end++ = *(at += *at == '\\' && quote != '\'' && at[1]);
        }
    }
    *VEC_ADD(job, &words) = NULL;
    return words.items;
}

bool shell_is_script_flag(const char *word)
{
    return word[0] == '-' && !strcmp(word + 1 + strspn(word + 1, "eilux"), "c");
}
