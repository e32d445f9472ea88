#include "cpu/async/tensor_map.h"

#include "base/vec.h"

/* Offsets in bytes. Sizes, steps and the rank are kept less one, and strides in units of 16. */
enum {
    AT_FLAGS = 8,
    AT_STRIDES = 12,
    AT_STRIDE_TOPS = 28,
    AT_SIZES = 32,
    AT_STEPS = 52,
    AT_BOX = 55
};

/* The first bit of each field of the flags. */
enum {
    BIT_RANK = 4,
    BIT_TYPE = 7,
    BIT_INTERLEAVE = 11,
    BIT_SWIZZLE = 13,
    BIT_NAN_FILL = 15,
    BIT_TF32 = 16,
    BIT_OTHER_SWIZZLE = 22
};

unsigned tensor_element_size(TensorType type)
{
    static const uint8_t sizes[TENSOR_TYPES] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
    return sizes[type];
}

void tensor_map_write(const TensorMap *map, uint8_t bytes[TENSOR_MAP_SIZE])
{
    uint32_t swizzle = map->swizzle ? (uint32_t)__builtin_ctz(map->swizzle / 16U) : 0;
    uint32_t tops = 0, steps = 0;
    memset(bytes, 0, TENSOR_MAP_SIZE);
    store_le(bytes, 8, map->address);
    store_le(bytes + AT_FLAGS, 4,
             (map->rank - 1U) << BIT_RANK | (uint32_t)map->type << BIT_TYPE |
                 swizzle << BIT_SWIZZLE | (uint32_t)map->fills_with_nan << BIT_NAN_FILL |
                 (uint32_t)map->rounds_to_tf32 << BIT_TF32);
    for (size_t axis = 0; axis < map->rank; axis++) {
        store_le(bytes + AT_SIZES + 4 * axis, 4, map->sizes[axis] - 1);
        bytes[AT_BOX + axis] = (uint8_t)(map->box[axis] - 1);
        steps |= (map->steps[axis] - 1U) << 3 * axis;
        if (!axis)
            continue;
        store_le(bytes + AT_STRIDES + 4 * (axis - 1), 4, map->strides[axis] >> 4);
        tops |= (uint32_t)(map->strides[axis] >> 36) << 4 * (axis - 1);
    }
    store_le(bytes + AT_STRIDE_TOPS, 2, tops);
    store_le(bytes + AT_STEPS, 2, steps);
}

bool tensor_map_read(const uint8_t bytes[TENSOR_MAP_USED], TensorMap *map)
{
    uint32_t flags = (uint32_t)load_le(bytes + AT_FLAGS, 4), swizzle = flags >> BIT_SWIZZLE & 3;
    *map = (TensorMap){load_le(bytes, 8),
                       .rank = (uint8_t)((flags >> BIT_RANK & 7) + 1),
                       .swizzle = (uint8_t)(swizzle ? 16 << swizzle : 0),
                       .type = flags >> BIT_TYPE & 15,
                       .rounds_to_tf32 = flags >> BIT_TF32 & 1,
                       .fills_with_nan = flags >> BIT_NAN_FILL & 1};
    if (map->rank > TENSOR_RANKS || map->type >= TENSOR_TYPES || flags >> BIT_INTERLEAVE & 3 ||
        flags >> BIT_OTHER_SWIZZLE & 1)
        return false;
    map->strides[0] = tensor_element_size(map->type);
    for (size_t axis = 0; axis < map->rank; axis++) {
        map->sizes[axis] = load_le(bytes + AT_SIZES + 4 * axis, 4) + 1;
        map->box[axis] = bytes[AT_BOX + axis] + 1;
        map->steps[axis] = (load_le(bytes + AT_STEPS, 2) >> 3 * axis & 7) + 1;
        if (axis)
            map->strides[axis] = load_le(bytes + AT_STRIDES + 4 * (axis - 1), 4) << 4 |
                                 (load_le(bytes + AT_STRIDE_TOPS, 2) >> 4 * (axis - 1) & 15) << 36;
    }
    return true;
}
