#include "report/document/excerpts.h"

#include "report/document/tools.h"

#include <fnmatch.h>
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

typedef VEC(Stretch) Stretches;

static void want(Job *job, Stretches *wanted, const json_t *place, unsigned context)
{
    SourceLine source = source_of(place);
    if (source.file && source.line)
        *VEC_ADD(job, wanted) = (Stretch){source.file, source.line - MIN(source.line, context),
                                          (uint64_t)source.line + context};
}

static void want_callers(Job *job, Stretches *wanted, const json_t *place)
{
    FIELD_EACH (frame, place, "device_stack") {
        if (source_is_users(source_of(frame)))
            want(job, wanted, frame, 0);
    }
}

static Stretches wanted_by(Job *job, const json_t *document)
{
    Stretches wanted = {0};
    FIELD_EACH (finding, document, "findings") {
        want(job, &wanted, finding, EXCERPT_CONTEXT);
        want(job, &wanted, json_object_get(finding, "came_from"), EXCERPT_CONTEXT);
        want(job, &wanted, json_object_get(finding, "forward"), EXCERPT_CONTEXT);
        FIELD_EACH (fate, finding, "fates")
            want(job, &wanted, fate, EXCERPT_CONTEXT);
        want_callers(job, &wanted, finding);
        FIELD_EACH (place, finding, "related") {
            want(job, &wanted, place, EXCERPT_CONTEXT);
            want_callers(job, &wanted, place);
        }
        FIELD_EACH (frame, finding, "host_stack")
            want(job, &wanted, frame, 0);
    }
    EACH_SECTION (section) {
        FIELD_EACH (item, section->has_places ? document : NULL, section->field.name)
            want(job, &wanted, item, EXCERPT_CONTEXT);
    }
    return wanted;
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
static FILE *open_source(const char *path, bool is_saved)
{
    if (is_saved && !is_named_like_source(path))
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
static json_t *lines_json(Job *job, const Stretch *next, size_t count, bool is_saved)
{
    const Stretch *end = next + count;
    json_t *lines = json_object();
    FILE *file = open_source(next->file, is_saved);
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

static json_t *sources_json(Job *job, const json_t *document, bool is_saved)
{
    Stretches wanted = wanted_by(job, document);
    Stretch *stretches = wanted.items;
    if (wanted.count)
        qsort(stretches, wanted.count, sizeof *stretches, by_place);
    json_t *sources = json_object();
    for (size_t first = 0, end = 0; first < wanted.count; first = end) {
        while (end < wanted.count && !strcmp(stretches[end].file, stretches[first].file))
            end++;
        json_t *lines = job_json(job, lines_json(job, &stretches[first], end - first, is_saved));
        if (json_object_size(lines))
            field_set(sources, stretches[first].file, json_incref(lines));
    }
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
static const char *source_root(Job *job, const json_t *document, const char *directory)
{
    const char *here = checkout_of(job, directory);
    for (size_t i = 0; i < FILES_TRIED; i++) {
        const char *file = field_text(field_item(document, "findings", i), "file");
        const char *there = file && *file == '/' ? checkout_of(job, file) : NULL;
        if (there && (!here || is_same_folder(here, there)))
            return there;
    }
    return here ? here : directory;
}

void excerpts_add(json_t *document, bool is_saved)
{
    Job job = {0};
    if (!field_is_given(document, "sources"))
        field_set(document, "sources", sources_json(&job, document, is_saved));
    if (!json_object_get(document, "directory")) {
        char *directory = getcwd(NULL, 0);
        field_set(document, "directory", json_of_text(directory));
        field_set(document, "source_root",
                  json_of_text(directory ? source_root(&job, document, directory) : NULL));
        free(directory);
    }
    job_release(&job);
}

const char *source_text(const json_t *document, SourceLine source)
{
    char number[16];
    snprintf(number, sizeof number, "%u", source.line);
    return field_text(json_object_get(json_object_get(document, "sources"), source.file), number);
}
