/* A saved launch's index, a zero, and then the bytes of each of its other files. Those are never
   both an array and a cubin, so the reader goes on to its last check and refuses. */
#include "fuzz.h"
#include "json_mutator.h"
#include "record/saved_launch.h"
#include "replay/blocks.h"
#include "replay/saved.h"

#include <stdlib.h>
#include <unistd.h>

static const char *const names[] = {SAVED_INDEX, SAVED_CODE, SAVED_PARAMETERS, "0-before.npy",
                                    "0-after.npy"};
static char folder[] = "/tmp/warpsan-fuzz-XXXXXX", paths[COUNT(names)][64];

static void remove_folder(void)
{
    for (size_t i = 0; i < COUNT(names); i++)
        unlink(paths[i]);
    rmdir(folder);
}

static void parse_blocks(Job *job, void *text)
{
    BlockRuns runs = blocks_parse(job, text, (const uint32_t[]){5, 4, 3});
    for (size_t i = 0; i < runs.count; i += 2)
        FUZZ_ASSERT(runs.items[i] <= runs.items[i + 1] && runs.items[i + 1] < 60);
}

void fuzz(Job *job, Bytes input)
{
    if (!*paths[0])
        FUZZ_ASSERT(mkdtemp(folder) && !atexit(remove_folder));
    Bytes index = take_part(&input);
    for (size_t i = 0; i < COUNT(names); i++) {
        Bytes contents = i ? input : index;
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
        FILE *file = fopen(paths[i], "we");
        FUZZ_ASSERT(file && (!contents.size || fwrite(contents.data, contents.size, 1, file)));
        FUZZ_ASSERT(!fclose(file));
    }
    job_try(job, parse_blocks,
            job_format(job, "%.*s", (int)MIN(index.size, 100),
                       index.size ? (const char *)index.data : ""));
    saved_read(job, folder);
}
