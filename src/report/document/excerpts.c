#include "report/document/excerpts.h"

#include <fnmatch.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILES_TRIED = 16,
    LONGEST_LINE = 400,
    LARGEST_SOURCE = 64 << 20
};

typedef struct {
    const char *file;
    uint64_t first, last;
} Stretch;

typedef struct {
    Job job;
    VEC(Stretch) stretches;
} Wanted;

static void want(Wanted *wanted, SourceLine source, unsigned context)
{
    if (source.file && source.line)
        *VEC_ADD(&wanted->job, &wanted->stretches) = (Stretch){
            source.file, source.line - MIN(source.line, context), (uint64_t)source.line + context};
}

static void want_finding(Wanted *wanted, const Finding *finding)
{
    want(wanted, finding->source, EXCERPT_CONTEXT);
    want(wanted, finding->came_from.source, EXCERPT_CONTEXT);
    want(wanted, finding->call.forward, EXCERPT_CONTEXT);
    VEC_EACH (fate, &finding->fates)
        want(wanted, fate->source, EXCERPT_CONTEXT);
    VEC_EACH (place, &finding->related)
        want(wanted, place->source, EXCERPT_CONTEXT);
    VEC_EACH (frame, &finding->call.stack)
        want(wanted, frame->source, 0);
}

static int by_place(const void *left, const void *right)
{
    const Stretch *a = left, *b = right;
    int difference = strcmp(a->file, b->file);
    return difference ? difference : (a->first > b->first) - (a->first < b->first);
}

bool is_named_like_source(const char *path)
{
    return !fnmatch("*.@(c|cc|cpp|cxx|cu|cuh|cuf|h|hh|hpp|hxx|inc|inl|ptx|py|f|f[0-9][0-9])", path,
                    FNM_EXTMATCH | FNM_CASEFOLD);
}

/* A saved report without its own lines must not get a key or a password onto a page. */
static FILE *open_source(const Report *report, const char *path)
{
    if (report->is_saved && !is_named_like_source(path))
        return NULL;
    struct stat status;
    bool is_fit =
        !stat(path, &status) && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE;
    return is_fit ? fopen(path, "re") : NULL;
}

static json_t *line_json(Job *job, const char *text, uint64_t number)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (number == 1 && !strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);
    size_t length = strcspn(text, "\n");
    length -= length && text[length - 1] == '\r';
    size_t kept = MIN(length, LONGEST_LINE);
    while (kept < length && kept && (text[kept] & 0xc0) == 0x80) /* inside a character */
        kept--;
    return json_of_text(job_format(job, "%.*s%s", (int)kept, text, kept < length ? "..." : ""));
}

/* The stretches are all of one file. */
static json_t *lines_json(Job *job, const Report *report, const Stretch *next, size_t count)
{
    const Stretch *end = next + count;
    json_t *lines = json_object();
    FILE *file = open_source(report, next->file);
    char *text = NULL;
    size_t capacity = 0;
    for (uint64_t number = 1, last = 0;
         file && (next < end || number <= last) && getline(&text, &capacity, file) >= 0; number++) {
        for (; next < end && next->first <= number; next++)
            last = MAX(last, next->last);
        if (number <= last)
            json_object_set_new(lines, job_format(job, "%lu", number),
                                line_json(job, text, number));
    }
    free(text);
    if (file)
        fclose(file);
    return lines;
}

int saved_lines_compare(const void *left, const void *right)
{
    SourceLine a = ((const SavedLine *)left)->source, b = ((const SavedLine *)right)->source;
    return a.line != b.line ? (a.line > b.line) - (a.line < b.line) : strcmp(a.file, b.file);
}

char *excerpt_line(const Report *report, SourceLine source)
{
    const SavedLine *saved =
        report->sources.count ? bsearch(&(SavedLine){source}, report->sources.items,
                                        report->sources.count, sizeof *saved, saved_lines_compare)
                              : NULL;
    if (saved || report->carries_sources)
        return saved ? strdup(saved->text) : NULL;
    Job job = {0};
    json_t *lines = lines_json(&job, report, &(Stretch){source.file, source.line, source.line}, 1);
    const char *text = json_string_value(json_object_iter_value(json_object_iter(lines)));
    char *copy = text ? strdup(text) : NULL;
    json_decref(lines);
    job_release(&job);
    return copy;
}

json_t *excerpts_json(const Report *report)
{
    Wanted wanted = {0};
    VEC_EACH (finding, &report->findings)
        want_finding(&wanted, finding);
    VEC_EACH (branch, &report->branches)
        want(&wanted, branch->source, EXCERPT_CONTEXT);
    Stretch *stretches = wanted.stretches.items;
    size_t count = report->carries_sources ? 0 : wanted.stretches.count;
    if (count)
        qsort(stretches, count, sizeof *stretches, by_place);
    json_t *sources = json_object();
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !strcmp(stretches[end].file, stretches[first].file))
            end++;
        json_t *name = json_of_text(stretches[first].file);
        json_t *lines = lines_json(&wanted.job, report, &stretches[first], end - first);
        if (json_object_size(lines))
            json_object_set(sources, json_string_value(name), lines);
        json_decref(lines);
        json_decref(name);
    }
    VEC_EACH (saved, &report->sources) {
        if (!json_object_get(sources, saved->source.file))
            json_object_set_new(sources, saved->source.file, json_object());
        json_object_set_new(json_object_get(sources, saved->source.file),
                            job_format(&wanted.job, "%u", saved->source.line),
                            json_string(saved->text));
    }
    job_release(&wanted.job);
    return sources;
}

/* The nearest folder from `path` upwards that is the top of a Git checkout, or null. */
static const char *checkout_of(Job *job, const char *path)
{
    for (char *folder = job_format(job, "%s", path), *slash; (slash = strrchr(folder, '/'));
         *slash = '\0')
        if (!access(job_format(job, "%s/.git", folder), F_OK))
            return folder;
    return NULL;
}

static bool is_same_folder(const char *a, const char *b)
{
    struct stat left, right;
    return !stat(a, &left) && !stat(b, &right) && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

/* The program may run outside its checkout, and its compiler may have reached that by a link. */
static const char *source_root(Job *job, const Report *report, const char *directory)
{
    const char *here = checkout_of(job, directory);
    for (size_t i = 0; i < MIN(report->findings.count, FILES_TRIED); i++) {
        const char *file = report->findings.items[i].source.file;
        const char *there = file && *file == '/' ? checkout_of(job, file) : NULL;
        if (there && (!here || is_same_folder(here, there)))
            return there;
    }
    return here ? here : directory;
}

void excerpts_add_folders(const Report *report, json_t *root)
{
    Job job = {0};
    char *directory = getcwd(NULL, 0);
    json_object_set_new(root, "directory", json_of_text(directory));
    json_object_set_new(root, "source_root",
                        json_of_text(directory ? source_root(&job, report, directory) : NULL));
    free(directory);
    job_release(&job);
}
