#include "cubin/fatbin.h"

#include "cubin/cubin.h"
#include "sass/insn.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

#define FATBIN_MAGIC 0xBA55ED50U
#define WRAPPER_MAGIC 0x466243B1U

enum {
    FATBIN_HEADER_SIZE = 16,
    LEAST_ENTRY_HEADER = 48,
    FLAG_OLD_COMPRESSION = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000,
};

/* An entry's header may point to an offset and a size, which lead to text within it. */
static Bytes read_flags(Bytes header)
{
    uint64_t at = load_le(header.data + 20, 4);
    if (!at || at + 8 > header.size)
        return (Bytes){0};
    uint64_t start = load_le(header.data + at, 4), size = load_le(header.data + at + 4, 4);
    return start + size <= header.size ? (Bytes){header.data + start, size} : (Bytes){0};
}

/* Reads the entry at the start of *rest and steps over it. Gives the fault, or null. */
static const char *read_entry(Bytes *rest, CodeEntry *entry)
{
    const uint8_t *header = rest->data;
    if (rest->size < LEAST_ENTRY_HEADER)
        return "an entry's header is cut off";
    uint64_t header_size = load_le(header + 4, 4), payload_size = load_le(header + 8, 8);
    if (header_size < LEAST_ENTRY_HEADER || header_size > rest->size ||
        payload_size > rest->size - header_size)
        return "an entry runs past the end";
    uint64_t kind = load_le(header, 2), flags = load_le(header + 40, 8);
    *entry = (CodeEntry){
        .kind = kind == CODE_PTX || kind == CODE_CUBIN ? (CodeKind)kind : CODE_OTHER,
        .storage = flags & FLAG_ZSTD              ? STORED_ZSTD
                   : flags & FLAG_LZ4             ? STORED_LZ4
                   : flags & FLAG_OLD_COMPRESSION ? STORED_UNKNOWN
                                                  : STORED_PLAIN,
        .sm = (unsigned)load_le(header + 28, 4),
        .arch_specific = flags & FLAG_ARCH_SPECIFIC,
        .family_specific = flags & FLAG_FAMILY_SPECIFIC,
        .stored = {header + header_size, payload_size},
        .plain_size = payload_size,
        .flags = read_flags((Bytes){header, header_size}),
    };
    if (entry->storage == STORED_ZSTD || entry->storage == STORED_LZ4) {
        entry->stored.size = load_le(header + 16, 4);
        if (header_size < 64 || entry->stored.size > payload_size)
            return "an entry's compressed size exceeds its room";
        entry->plain_size = load_le(header + 56, 8);
    }
    rest->data += header_size + payload_size;
    rest->size -= header_size + payload_size;
    return NULL;
}

/* Adds the entries of the fatbin at the start of *rest and steps over it. Gives the fault. */
static const char *read_fatbin(Job *job, Bytes *rest, CodeEntries *entries)
{
    if (rest->size < FATBIN_HEADER_SIZE)
        return "its header is cut off";
    uint64_t header_size = load_le(rest->data + 6, 2), size = load_le(rest->data + 8, 8);
    if (header_size < FATBIN_HEADER_SIZE || header_size > rest->size ||
        size > rest->size - header_size)
        return "it is cut off before its stated size";
    for (Bytes body = {rest->data + header_size, size}; body.size;) {
        const char *fault = read_entry(&body, VEC_ADD(job, entries));
        if (fault)
            return fault;
    }
    rest->data += header_size + size;
    rest->size -= header_size + size;
    return NULL;
}

static CodeEntries only(Job *job, CodeKind kind, unsigned sm, Bytes bytes)
{
    CodeEntries entries = {0};
    *VEC_ADD(job, &entries) =
        (CodeEntry){.kind = kind, .sm = sm, .stored = bytes, .plain_size = bytes.size};
    return entries;
}

CodeEntries code_in_file(Job *job, Bytes file)
{
    if (is_cubin(file))
        return only(job, CODE_CUBIN, cubin_sm(job, file), file);
    static const uint8_t signature[] = {0x50, 0xed, 0x55, 0xba, 1, 0, FATBIN_HEADER_SIZE, 0};
    CodeEntries entries = {0};
    Bytes rest = file;
    for (const uint8_t *at;
         rest.size && (at = memmem(rest.data, rest.size, signature, sizeof signature));) {
        rest = (Bytes){at, file.size - (size_t)(at - file.data)};
        size_t before = entries.count;
        const char *fault = read_fatbin(job, &rest, &entries);
        if (!fault)
            continue;
        /* Host code that builds fatbins holds the signature too, but no entry after it. */
        uint64_t kind =
            rest.size >= FATBIN_HEADER_SIZE + 4 ? load_le(at + FATBIN_HEADER_SIZE, 4) : 0;
        if (at == file.data || kind >> 16 == 0x101)
            fail(job, REASON_DAMAGED_IMAGE, "damaged fatbin at offset %zu: %s",
                 (size_t)(at - file.data), fault);
        entries.count = before;
        rest = (Bytes){at + 1, rest.size - 1};
    }
    return entries;
}

CodeEntries code_in_image(Job *job, const void *image)
{
    const uint8_t *start = image;
    if (load_le(start, 4) == WRAPPER_MAGIC)
        memcpy(&start, start + 8, sizeof start);
    Bytes unbounded = {start, PTRDIFF_MAX};
    if (load_le(start, 4) == FATBIN_MAGIC) {
        CodeEntries entries = {0};
        const char *fault = read_fatbin(job, &unbounded, &entries);
        if (fault)
            fail(job, REASON_DAMAGED_IMAGE, "damaged fatbin: %s", fault);
        return entries;
    }
    if (is_cubin(unbounded))
        return only(job, CODE_CUBIN, cubin_sm(job, unbounded), (Bytes){start, cubin_extent(start)});
    if (!memcmp(start, ELFMAG, SELFMAG))
        fail(job, REASON_NO_CODE, "the image is an ELF file but no cubin");
    return only(job, CODE_PTX, 0, (Bytes){start, strlen((const char *)start) + 1});
}

Bytes code_unpack(Job *job, const CodeEntry *entry)
{
    size_t size = entry->plain_size;
    if (size > MAX_IMAGE_SIZE || entry->stored.size > MAX_IMAGE_SIZE)
        fail(job, REASON_TOO_LARGE, "an image of %zu bytes; the limit is 1 GiB", size);
    if (entry->storage == STORED_PLAIN)
        return entry->stored;
    if (entry->storage == STORED_UNKNOWN)
        fail(job, REASON_NO_CODE, "a fatbin entry is compressed with neither zstd nor LZ4");
    char *plain = job_alloc(job, size, 1);
    if (entry->storage == STORED_ZSTD) {
        size = ZSTD_decompress(plain, size, entry->stored.data, entry->stored.size);
        if (ZSTD_isError(size))
            fail(job, REASON_DAMAGED_IMAGE, "damaged fatbin entry: zstd: %s",
                 ZSTD_getErrorName(size));
        return (Bytes){(uint8_t *)plain, size};
    }
    int unpacked = LZ4_decompress_safe((const char *)entry->stored.data, plain,
                                       (int)entry->stored.size, (int)size);
    if (unpacked < 0)
        fail(job, REASON_DAMAGED_IMAGE, "damaged fatbin entry: its LZ4 block does not unpack");
    return (Bytes){(uint8_t *)plain, (size_t)unpacked};
}

static bool runs_on(const CodeEntry *entry, unsigned sm)
{
    bool needs_family = entry->kind == CODE_CUBIN || entry->family_specific;
    return entry->kind != CODE_OTHER && entry->sm <= sm &&
           (!entry->arch_specific || entry->sm == sm) &&
           (!needs_family || entry->sm / 10 == sm / 10);
}

/* 0 for an entry that does not run. */
static unsigned preference(const CodeEntry *entry, CodeTarget target)
{
    enum {
        PTX = 1 << 12,
        FOREIGN_CUBIN = 2 << 12,
        CUBIN = 3 << 12,
        FORCED_PTX = 4 << 12
    };
    const char *forced = getenv("CUDA_FORCE_PTX_JIT");
    unsigned closeness = 3 * entry->sm + (entry->arch_specific ? 2 : entry->family_specific);
    if (runs_on(entry, target.sm))
        return closeness + (entry->kind == CODE_CUBIN  ? CUBIN
                            : forced && *forced == '1' ? FORCED_PTX
                                                       : PTX);
    if (!target.runs_any_cubin || entry->kind != CODE_CUBIN || !arch_describe(entry->sm))
        return 0;
    return FOREIGN_CUBIN + (entry->sm < target.sm ? 1000 + entry->sm : 1000 - entry->sm);
}

const CodeEntry *code_choose(const CodeEntries *entries, CodeTarget target)
{
    const CodeEntry *best = NULL;
    VEC_EACH (entry, entries) {
        if (preference(entry, target) > (best ? preference(best, target) : 0))
            best = entry;
    }
    return best;
}

bool code_targets(Bytes ptx, const char *word)
{
    static const char directive[] = "\n.target";
    const uint8_t *start = memmem(ptx.data, ptx.size, directive, strlen(directive));
    const uint8_t *end =
        start ? memchr(start + 1, '\n', (size_t)(ptx.data + ptx.size - start - 1)) : NULL;
    return end && memmem(start, (size_t)(end - start), word, strlen(word));
}
