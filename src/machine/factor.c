#include "machine/factor.h"

enum {
    DESCRIBED_BYTES = 1 << 18
};

FactorLayout factor_layout(const Insn *insn, bool is_b, uint64_t descriptor, unsigned warp)
{
    static const uint8_t spans[] = {0, 128, 64, 32};
    return (FactorLayout){descriptor * PIECE % DESCRIBED_BYTES,
                          (descriptor >> 16) * PIECE % DESCRIBED_BYTES,
                          (descriptor >> 32) * PIECE % DESCRIBED_BYTES,
                          spans[descriptor >> 62],
                          descriptors_of(insn)->suffix & (is_b ? TRANSPOSES_B : TRANSPOSES_A),
                          is_b ? 0 : warp % GROUP_WARPS * PRODUCT_ROWS,
                          is_b ? columns_of(insn) : PRODUCT_ROWS};
}

/* A piece is half a row's depth or, transposed, eight rows at one of 16 depths. */
uint32_t factor_piece_address(const FactorLayout *layout, unsigned piece)
{
    uint32_t span = layout->span, pitch = span ? span : PIECE, offset;
    if (layout->is_transposed) {
        uint32_t across = (layout->first_row / CORE_ROWS + piece / 16) * PIECE, depth = piece % 16;
        offset = across % pitch + across / pitch * (span ? layout->leading : layout->stride) +
                 depth % CORE_ROWS * pitch +
                 depth / CORE_ROWS * (span ? layout->stride : layout->leading);
    } else {
        uint32_t row = layout->first_row + piece / 2;
        offset = row / CORE_ROWS * layout->stride + row % CORE_ROWS * pitch +
                 piece % 2 * (span ? PIECE : layout->leading);
    }
    return swizzled(layout->start + offset, span);
}
