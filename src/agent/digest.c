#include "agent/digest.h"

#include "base/vec.h"

enum {
    STRANDS = 4 /* words in progress at once, so that the multiplier is never idle */
};

/* One to one in each argument, so that a single changed word always shows. */
static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15;
    state = (state ^ state >> 32) * 0xd6e8feb86659fd93;
    return state ^ state >> 29;
}

uint64_t digest_add(uint64_t digest, Bytes bytes)
{
    const uint8_t *data = bytes.data;
    size_t size = bytes.size;
    uint64_t strands[STRANDS] = {0};
    for (; size >= sizeof strands; data += sizeof strands, size -= sizeof strands)
        for (size_t i = 0; i < STRANDS; i++)
            strands[i] = mix(strands[i] + 1, load_le(data + 8 * i, 8));
    for (size_t i = 0; i < size; i++)
        digest = mix(digest, data[i]);
    for (size_t i = 0; i < STRANDS; i++)
        digest = mix(digest, strands[i]);
    return digest;
}
