#include "report/render/uri.h"

/* Without empty parts, `.`, and the `..` that can be resolved. The top folder is "". */
static const char *normalised(Job *job, const char *path)
{
    char *rest = job_format(job, "%s", path), *clean = NEW(job, char, strlen(path) + 2);
    char *end = clean, *floor = clean;
    bool is_absolute = *path == '/';
    for (const char *part; (part = strsep(&rest, "/"));) {
        bool goes_up = !strcmp(part, "..");
        if (goes_up && end > floor) {
            end = memrchr(clean, '/', (size_t)(end - clean));
        } else if (*part && strcmp(part, ".") != 0 && !(goes_up && is_absolute)) {
            end += sprintf(end, "/%s", part);
            floor = goes_up ? end : floor;
        }
    }
    *end = '\0';
    return clean + (!is_absolute && *clean);
}

static const char *encoded(Job *job, const char *path)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/";
    char *uri = NEW(job, char, 3 * strlen(path) + 1), *end = uri;
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        end += sprintf(end, strchr(plain, *at) ? "%c" : "%%%02X", *at);
    return uri;
}

static const char *folder_in(Job *job, const json_t *document, const char *key)
{
    const char *folder = field_text_or(document, key, "");
    return *folder == '/' ? normalised(job, job_format(job, "%.4096s", folder)) : NULL;
}

const char *uri_of_file(Job *job, const json_t *document, const char *path)
{
    const char *directory = folder_in(job, document, "directory");
    const char *root = folder_in(job, document, "source_root");
    bool is_joined = *path != '/' && directory;
    path = normalised(job, job_format(job, "%s%s%.4096s", is_joined ? directory : "",
                                      is_joined ? "/" : "", path));
    if (root && !strncmp(path, root, strlen(root)) && path[strlen(root)] == '/')
        return encoded(job, path + strlen(root) + 1);
    return job_format(job, "%s%s", *path == '/' ? "file://" : "", *path ? encoded(job, path) : ".");
}

const char *uri_of_root(Job *job, const json_t *document)
{
    const char *root = folder_in(job, document, "source_root");
    return root ? job_format(job, "file://%s/", encoded(job, root)) : NULL;
}
