#include "litmus/child.h"

#include "report/report.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

enum {
    SCHEMA = 1
};

void child_report(Job *job, char **argv, const char *tool, const char *device_name, json_t *members)
{
    json_t *root = json_pack("{si ss ss so}", "schema", SCHEMA, "tool", tool, "device",
                             argv[ARGUMENT_DEVICE], "device_name", json_of_text(device_name));
    json_object_update_new(root, members);
    char *text = json_dumps(root, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    bool written = text && dprintf((int)strtol(argv[ARGUMENT_REPORT], NULL, 10), "%s\n", text) > 0;
    free(text);
    json_decref(root);
    if (!written || fflush(stdout) || ferror(stdout))
        fail(job, REASON_INTERNAL, "cannot write the results: %s", strerror(errno));
}
