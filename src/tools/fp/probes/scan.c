#include "tools/fp/probes/scan.h"

#include "base/vec.h"

#include <string.h>

typedef uint64_t Block __attribute__((vector_size(16)));

typedef struct {
    unsigned bytes;
    uint64_t largest; /* the greatest magnitude that is no NaN */
    bool has_inf;     /* which is then that one */
    uint64_t spared;  /* unless 0, a NaN that is more likely another format's Inf */
} Format;

static const Format formats[] = {
    {1, 0x7e, false},          /* e4m3 */
    {1, 0x7c, true},           /* e5m2 */
    {2, 0x7c00, true, 0x7f80}, /* f16 */
    {2, 0x7f80, true},         /* bf16 */
    {4, 0x7f800000, true},     {8, 0x7ff0000000000000, true},
};

enum {
    PIECE = 16 << 10 /* stays in the cache from one format to the next */
};

/* All values of a block at once: a magnitude plus its distance from a bound carries into the sign's
   place if it reaches the bound. */
static uint64_t scan_blocks(const Format *format, const uint8_t *data, size_t size)
{
    unsigned bits = 8 * format->bytes;
    uint64_t ones = UINT64_MAX / (UINT64_MAX >> (64 - bits)), signs = ones << (bits - 1);
    uint64_t distance = signs - format->largest * ones;
    uint64_t spared = format->spared * ones;
    Block nans = {0}, infs = {0};
    for (size_t at = 0; at < size; at += sizeof(Block)) {
        Block block;
        memcpy(&block, data + at, sizeof block);
        Block reaches = (block & ~signs) + distance, passes = reaches - ones;
        nans |= passes & (((block & ~signs) ^ spared) + (signs - ones));
        infs |= reaches & ~passes;
    }
    return ((nans[0] | nans[1]) & signs ? found_bit(format->bytes, true) : 0) |
           ((infs[0] | infs[1]) & signs && format->has_inf ? found_bit(format->bytes, false) : 0);
}

static uint64_t scan_piece(uint64_t found, const uint8_t *data, size_t size)
{
    for (const Format *format = formats; format < formats + COUNT(formats); format++)
        if (~found & (found_bit(format->bytes, true) | found_bit(format->bytes, false)))
            found |= scan_blocks(format, data, size);
    return found;
}

uint64_t scan_for_exceptions(Bytes data)
{
    size_t whole = data.size - data.size % sizeof(Block);
    uint8_t rest[sizeof(Block)] = {0};
    memcpy(rest, data.data + whole, data.size - whole);
    uint64_t found = scan_piece(0, rest, sizeof rest);
    for (size_t at = 0; at < whole; at += PIECE)
        found = scan_piece(found, data.data + at, MIN(whole - at, PIECE));
    return found;
}

static FirstFound first_in(const Format *format, Bytes data)
{
    uint64_t magnitudes = UINT64_MAX >> (65 - 8 * format->bytes), inf = format->largest;
    for (size_t at = 0; at + format->bytes <= data.size; at += format->bytes) {
        uint64_t bits = load_le(data.data + at, format->bytes) & magnitudes;
        if (bits >= inf)
            return (FirstFound){.offset = at,
                                .exists = true,
                                .is_nan = bits > inf,
                                .is_usual =
                                    bits == inf || bits == (inf | inf >> 1) || bits == magnitudes};
    }
    return (FirstFound){0};
}

/* Where a format's width has some only by chance, they are dense, and the search ends soon. */
void scan_for_first(Bytes data, uint64_t found, uint64_t first[SCANNED_FORMATS])
{
    const Format *format = formats + COUNT(formats) - SCANNED_FORMATS;
    for (unsigned i = 0; i < SCANNED_FORMATS; i++, format++)
        first[i] = found & (found_bit(format->bytes, true) | found_bit(format->bytes, false))
                       ? first_in(format, data).bits
                       : 0;
}
