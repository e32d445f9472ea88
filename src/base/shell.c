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
