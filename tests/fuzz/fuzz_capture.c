/* A saved launch's index and a zero. Then come its other files, each after four bytes that give
   its size, and last a list of blocks. */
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

static Bytes take_file(Bytes *rest)
{
    size_t head = MIN(rest->size, sizeof(uint32_t));
    if (!head)
        return *rest;
    Bytes file = {rest->data + head, MIN(load_le(rest->data, head), rest->size - head)};
    *rest = (Bytes){file.data + file.size, rest->size - head - file.size};
    return file;
}

void fuzz(Job *job, Bytes input)
{
    if (!*paths[0])
        FUZZ_ASSERT(mkdtemp(folder) && !atexit(remove_folder));
    for (size_t i = 0; i < COUNT(names); i++) {
        Bytes contents = i ? take_file(&input) : take_part(&input);
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
        FILE *file = fopen(paths[i], "we");
        FUZZ_ASSERT(file && (!contents.size || fwrite(contents.data, contents.size, 1, file)));
        FUZZ_ASSERT(!fclose(file));
    }
    SavedLaunch saved = saved_read(job, folder);
    VEC_EACH (buffer, &saved.buffers)
        FUZZ_ASSERT(buffer->before.size <= buffer->size &&
                    (!buffer->after.size || buffer->after.size == buffer->size));
    const char *list = input.size ? (const char *)input.data : "";
    BlockRuns runs = blocks_parse(job, job_format(job, "%.*s", (int)input.size, list), saved.grid);
    uint64_t blocks = (uint64_t)saved.grid[0] * saved.grid[1] * saved.grid[2];
    for (size_t i = 0; i < runs.count; i += 2)
        FUZZ_ASSERT(runs.items[i] <= runs.items[i + 1] && runs.items[i + 1] < blocks);
}
