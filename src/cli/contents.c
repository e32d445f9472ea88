#include "cli/contents.h"

#include "report/document/excerpts.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SAMPLE = 4096 /* bytes, at either end */
};

static bool matches(const char *pattern, const char *text)
{
    return !fnmatch(pattern, text, FNM_CASEFOLD);
}

static bool has_version_line(const char *text)
{
    while (*(text += strspn(text, " \t\r\n")) == '#')
        text += strcspn(text, "\n");
    return matches("version = 1*", text) || matches("version=1*", text);
}

static Contents contents_of_text(const char *path, const char *head, const char *tail)
{
    head += strspn(head, " \t\r\n\xef\xbb\xbf");
    if (*head == '{')
        return matches("*\"$schema\"*sarif*", head) || matches("*\"runs\": \\[*\"driver\"*", head)
                   ? CONTENTS_SARIF
               : matches("*\"version\"*\"devices\"*", head) && !strstr(head, "\"schema\"")
                   ? CONTENTS_PROFILE
                   : CONTENTS_JSON;
    if (matches("<!doctype html*", head) || matches("<html*", head))
        return CONTENTS_HTML;
    if (!strncmp(head, "#!", 2))
        return CONTENTS_PROGRAM;
    if (is_named_like_source(path) || matches("*.litmus", path) || matches("*.sh", path))
        return CONTENTS_SOURCE;
    if (strstr(tail, "ERROR SUMMARY: ")) /* which may start with generated suppressions */
        return CONTENTS_TEXT;
    return has_version_line(head) ? CONTENTS_SUPPRESSIONS : CONTENTS_UNKNOWN;
}

Contents contents_of(Job *job, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return CONTENTS_UNKNOWN;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return CONTENTS_UNKNOWN;
    char *head = NEW(job, char, SAMPLE + 1), *tail = NEW(job, char, SAMPLE + 1);
    ssize_t size = pread(file, head, SAMPLE, 0);
    bool was_read = size > 0 && pread(file, tail, SAMPLE, MAX(status.st_size - SAMPLE, 0)) > 0;
    close(file);
    if (!was_read)
        return CONTENTS_UNKNOWN;
    if (!strncmp(head, ELFMAG, SELFMAG))
        return CONTENTS_PROGRAM;
    return memchr(head, 0, (size_t)size) ? CONTENTS_BINARY : contents_of_text(path, head, tail);
}

const char *contents_name(Contents contents)
{
    return (const char *const[]){"text",      "JSON",       "a text report", "a page",
                                 "SARIF",     "a profile",  "suppressions",  "source code",
                                 "a program", "binary data"}[contents];
}

bool contents_are_one_ranks(const char *path)
{
    json_t *root = json_load_file(path, 0, NULL);
    bool is_one = json_is_null(json_object_get(json_object_get(root, "ranks"), "missing"));
    json_decref(root);
    return is_one;
}
