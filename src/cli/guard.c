#include "cli/guard.h"

#include "base/shell.h"
#include "cli/cli.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file, or for one that does not exist yet, its folder and its name there. */
typedef struct {
    dev_t device;
    ino_t inode; /* 0 for what cannot be overwritten, such as a pipe */
    const char *name;
} FileId;

typedef struct FileUse {
    const char *role, *path;
    FileId id;
    const Output *output; /* null for an input */
    bool has_ranks;
} FileUse;

static FileId identify(Job *job, const char *path)
{
    struct stat status;
    if (!stat(path, &status))
        return (FileId){status.st_dev, S_ISREG(status.st_mode) ? status.st_ino : 0, ""};
    path = output_follow_links(job, path);
    const char *name = basename(path);
    if (stat(job_format(job, "%.*s.", (int)(name - path), path), &status))
        return (FileId){0};
    return (FileId){status.st_dev, status.st_ino, name};
}

static bool is_same_file(FileId a, FileId b)
{
    return a.inode && a.inode == b.inode && a.device == b.device && !strcmp(a.name, b.name);
}

void guard_input(Job *job, Guard *guard, const char *role, const char *path)
{
    if (path && *path)
        *VEC_ADD(job, &guard->uses) = (FileUse){role, path, identify(job, path)};
}

/* As execvp() finds it. */
static const char *find_program(Job *job, const char *name)
{
    const char *folders = getenv("PATH");
    char *rest = job_format(job, "%s", folders ? folders : "/bin:/usr/bin");
    for (const char *folder; !strchr(name, '/') && (folder = strsep(&rest, ":"));) {
        const char *path = job_format(job, "%s/%s", *folder ? folder : ".", name);
        if (!access(path, X_OK) && identify(job, path).inode)
            return path;
    }
    return name;
}

/* A path may be only a part of it, as in --data=a,b or @file or -ifile. */
static void guard_argument(Job *job, Guard *guard, const char *word)
{
    static const char role[] = "an argument of the program";
    const char *value = strchr(word, '=');
    guard_input(job, guard, role, word);
    if (value)
        guard_input(job, guard, role, value + 1);
    if (word[0] == '-' && word[1] && word[1] != '-' && !access(word + 2, F_OK))
        guard_input(job, guard, role, word + 2);
    char *rest = strpbrk(word, "=,:@") ? job_format(job, "%s", word) : NULL;
    for (const char *part; (part = strsep(&rest, "=,:@"));)
        if (!access(part, F_OK))
            guard_input(job, guard, role, part);
}

static bool is_shell(const char *program)
{
    const char *name = basename(program);
    return !strcmp(name, "sh") || !strcmp(name, "bash") || !strcmp(name, "dash") ||
           !strcmp(name, "zsh");
}

void guard_command(Job *job, Guard *guard, char *const *words)
{
    guard_input(job, guard, "the program", find_program(job, words[0]));
    guard_input(job, guard, "the program's stdin", "/dev/stdin");
    bool has_shell = false;
    for (size_t i = 1; words[i]; i++) {
        guard_argument(job, guard, words[i]);
        has_shell |= is_shell(words[i - 1]);
        if (!has_shell || !shell_is_script_flag(words[i - 1]))
            continue;
        for (char **word = shell_split(job, words[i]); *word; word++)
            guard_argument(job, guard, *word);
    }
}

/* Which ranks there will be is not known yet, so the other file's name picks the ones to try. */
static bool has_ranks_file(Job *job, const FileUse *whole, const FileUse *other)
{
    const char *const names[] = {other->path, output_follow_links(job, other->path)};
    for (size_t i = 0; whole->has_ranks && i < COUNT(names); i++) {
        for (const char *at = basename(names[i]); (at = strstr(at, ".rank"));) {
            at += strlen(".rank");
            Output own = output_of_rank(job, whole->output, (uint32_t)strtoul(at, NULL, 10));
            if (own.path && is_same_file(identify(job, own.path), other->id))
                return true;
        }
    }
    return false;
}

void guard_output(Job *job, Guard *guard, const char *option, const Output *output,
                  Contents written, bool has_ranks)
{
    if (!output->path)
        return;
    FileUse own = {job_format(job, "the file of %s", option), output->path,
                   identify(job, output->path), output, has_ranks};
    bool is_appended = output_is_appended(output);
    VEC_EACH (use, &guard->uses) {
        if (is_same_file(own.id, use->id) && !(is_appended && use->output))
            WRONG_CALL(job, "%s would replace %.140s, which is %s", option, own.path, use->role);
        if (has_ranks_file(job, &own, use))
            WRONG_CALL(job, "%s would replace %.120s with a rank's report, and that is %s", option,
                       use->path, use->role);
        if (has_ranks_file(job, use, &own))
            WRONG_CALL(job, "%s would replace %.120s, a rank's report beside %s", option, own.path,
                       use->role);
    }
    Contents held = is_appended ? CONTENTS_UNKNOWN : contents_of(job, own.path);
    if (held && held != written)
        WRONG_CALL(job, "%s would replace %.120s, which holds %s; name another file, or remove it",
                   option, own.path, contents_name(held));
    *VEC_ADD(job, &guard->uses) = own;
}
