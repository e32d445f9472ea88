/* An entry is one zstd frame with a checksum: the whole key, then the value. Its name is only the
   key's hash, so a clash is a miss. It appears by a rename, so no rank sees half of one. */
#include "agent/twin/cache.h"

#include "agent/session.h"
#include "base/hash.h"
#include "rewrite/stored.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    LARGEST_ENTRY = 256 << 20, /* plain */
    FAST_LEVEL = 1
};

/* The note that the linker makes of this build's content. build_id.ld names its bounds. */
__attribute__((visibility("hidden"))) extern const uint8_t build_id_start[], build_id_end[];

static Buffer make_key(Job *job, const Kernel *kernel, bool keep_occupancy)
{
    uint64_t build = hash_bytes(build_id_start, (size_t)(build_id_end - build_id_start), 0);
    const uint64_t choices[] = {build, session_log()->tool, keep_occupancy};
    Buffer key = {0};
    buffer_append(job, &key, choices, sizeof choices);
    buffer_append(job, &key, session_settings()->own, session_probe()->settings_size);
    stored_add_key(job, &key, kernel);
    return key;
}

/* Empty unless the file is this user's alone to write. */
static Bytes read_own_file(Job *job, const char *path)
{
    struct stat status;
    if (lstat(path, &status) || status.st_size > LARGEST_ENTRY)
        return (Bytes){0};
    uint8_t *data = job_alloc(job, (size_t)status.st_size, 1);
    size_t size = (size_t)status.st_size;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool is_whole = file >= 0 && !fstat(file, &status) && S_ISREG(status.st_mode) &&
                    status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
                    read(file, data, size) == (ssize_t)size;
    if (is_whole)
        futimens(file, NULL); /* the launcher removes the oldest */
    if (file >= 0)
        close(file);
    return (Bytes){data, is_whole ? size : 0};
}

static const char *path_of(Job *job, Bytes key)
{
    return job_format(job, "%s/%016" PRIx64 CACHE_SUFFIX, session_settings()->cache_folder,
                      hash_bytes(key.data, key.size, 0));
}

Bytes cache_find(Job *job, Bytes key)
{
    if (!*session_settings()->cache_folder)
        return (Bytes){0};
    Bytes packed = read_own_file(job, path_of(job, key));
    unsigned long long size = packed.size ? ZSTD_getFrameContentSize(packed.data, packed.size) : 0;
    size_t start = align_up(key.size, sizeof(uint64_t));
    uint8_t *plain = size >= start && size <= LARGEST_ENTRY ? job_alloc(job, size, 1) : NULL;
    if (!plain || ZSTD_decompress(plain, size, packed.data, packed.size) != size ||
        memcmp(plain, key.data, key.size) != 0)
        return (Bytes){0};
    return (Bytes){plain + start, size - start};
}

static Bytes compress(Job *job, Bytes plain)
{
    size_t room = ZSTD_compressBound(plain.size);
    uint8_t *packed = job_alloc(job, room, 1);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    size_t size = 0;
    if (context) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, FAST_LEVEL);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        size = ZSTD_compress2(context, packed, room, plain.data, plain.size);
    }
    ZSTD_freeCCtx(context);
    return (Bytes){packed, ZSTD_isError(size) ? 0 : size};
}

void cache_keep(Job *job, Bytes key, Bytes value)
{
    if (!*session_settings()->cache_folder)
        return;
    Buffer plain = {0};
    buffer_append(job, &plain, key.data, key.size);
    buffer_append(job, &plain, NULL, -key.size % sizeof(uint64_t));
    buffer_append(job, &plain, value.data, value.size);
    Bytes packed = compress(job, buffer_bytes(&plain));
    int64_t size = (int64_t)align_up(packed.size, CACHE_BLOCK);
    if (!size || atomic_fetch_sub(&session_log()->settings.cache_room, size) < size)
        return;
    const char *path = path_of(job, key);
    char *draft = job_format(job, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    bool is_written = write(file, packed.data, packed.size) == (ssize_t)packed.size;
    if (close(file) || !is_written || rename(draft, path))
        unlink(draft);
}

typedef struct {
    const Kernel *kernel;
    Buffer key;
    Rewritten rewritten;
} Lookup;

static void load(Job *job, void *argument)
{
    Lookup *lookup = argument;
    lookup->rewritten =
        stored_read(job, lookup->kernel, cache_find(job, buffer_bytes(&lookup->key)));
}

static void store(Job *job, void *argument)
{
    const Lookup *lookup = argument;
    Buffer value = {0};
    stored_write(job, &value, lookup->kernel, &lookup->rewritten);
    cache_keep(job, buffer_bytes(&lookup->key), buffer_bytes(&value));
}

Rewritten cache_rewrite(Job *job, const Kernel *kernel, bool keep_occupancy)
{
    const Settings *settings = session_settings();
    RewriteOptions options = {session_probe(), keep_occupancy, settings->own};
    if (!*settings->cache_folder || options.probe->varies_by_run)
        return rewrite_kernel(job, kernel, &options);
    Lookup lookup = {kernel, make_key(job, kernel, keep_occupancy)};
    if (!job_try(job, load, &lookup)) {
        job->failure = (Failure){0};
        lookup.rewritten = rewrite_kernel(job, kernel, &options);
        job_try(job, store, &lookup);
        job->failure = (Failure){0};
    }
    return lookup.rewritten;
}
