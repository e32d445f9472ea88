#include "litmus/child.h"

#include "report/document/fields.h"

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
    FILE *out = fdopen((int)strtol(argv[ARGUMENT_REPORT], NULL, 10), "w");
    bool written = out && write_json(root, out);
    written = out && !fclose(out) && written;
    json_decref(root);
    if (!written || fflush(stdout) || ferror(stdout))
        fail(job, REASON_INTERNAL, "cannot write the results: %s", strerror(errno));
}
