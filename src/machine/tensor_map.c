#include "machine/tensor_map.h"

#include "base/vec.h"

void tensor_map_write(const TensorMap *map, uint8_t bytes[TENSOR_MAP_SIZE])
{
    uint32_t swizzle = map->swizzle ? (uint32_t)__builtin_ctz(map->swizzle / 16U) : 0;
    uint32_t tops = 0, steps = 0;
    memset(bytes, 0, TENSOR_MAP_SIZE);
    store_le(bytes, 8, map->address);
    store_le(bytes + MAP_AT_FLAGS, 4,
             (map->rank - 1U) << MAP_BIT_RANK | (uint32_t)map->type << MAP_BIT_TYPE |
                 swizzle << MAP_BIT_SWIZZLE | (uint32_t)map->fills_with_nan << MAP_BIT_NAN_FILL |
                 (uint32_t)map->rounds_to_tf32 << MAP_BIT_TF32);
    for (size_t axis = 0; axis < map->rank; axis++) {
        store_le(bytes + MAP_AT_SIZES + 4 * axis, 4, map->sizes[axis] - 1);
        bytes[MAP_AT_BOX + axis] = (uint8_t)(map->box[axis] - 1);
        steps |= (map->steps[axis] - 1U) << 3 * axis;
        if (!axis)
            continue;
        store_le(bytes + MAP_AT_STRIDES + 4 * (axis - 1), 4, map->strides[axis] >> 4);
        tops |= (uint32_t)(map->strides[axis] >> 36) << 4 * (axis - 1);
    }
    store_le(bytes + MAP_AT_STRIDE_TOPS, 2, tops);
    store_le(bytes + MAP_AT_STEPS, 2, steps);
}

bool tensor_map_read(const uint8_t bytes[TENSOR_MAP_USED], TensorMap *map)
{
    uint32_t flags = (uint32_t)load_le(bytes + MAP_AT_FLAGS, 4),
             swizzle = flags >> MAP_BIT_SWIZZLE & 3;
    *map = (TensorMap){load_le(bytes, 8),
                       .rank = (uint8_t)((flags >> MAP_BIT_RANK & 7) + 1),
                       .swizzle = (uint8_t)(swizzle ? 16 << swizzle : 0),
                       .type = flags >> MAP_BIT_TYPE & 15,
                       .rounds_to_tf32 = flags >> MAP_BIT_TF32 & 1,
                       .fills_with_nan = flags >> MAP_BIT_NAN_FILL & 1};
    if (map->rank > TENSOR_RANKS || map->type >= TENSOR_TYPES || flags >> MAP_BIT_INTERLEAVE & 3 ||
        flags >> MAP_BIT_OTHER_SWIZZLE & 1)
        return false;
    map->strides[0] = tensor_element_size(map->type);
    for (size_t axis = 0; axis < map->rank; axis++) {
        map->sizes[axis] = load_le(bytes + MAP_AT_SIZES + 4 * axis, 4) + 1;
        map->box[axis] = bytes[MAP_AT_BOX + axis] + 1;
        map->steps[axis] = (load_le(bytes + MAP_AT_STEPS, 2) >> 3 * axis & 7) + 1;
        if (axis)
            map->strides[axis] = load_le(bytes + MAP_AT_STRIDES + 4 * (axis - 1), 4) << 4 |
                                 (load_le(bytes + MAP_AT_STRIDE_TOPS, 2) >> 4 * (axis - 1) & 15)
                                     << 36;
    }
    return true;
}

bool tensor_find_row(const TensorMap *map, const int32_t *corner, uint32_t row, uint64_t *start)
{
    bool is_inside = true;
    *start = map->address;
    for (uint32_t axis = 1, rest = row; axis < map->rank; rest /= tensor_box_count(map, axis++)) {
        uint64_t at = (uint64_t)(corner[axis] +
                                 (int64_t)(rest % tensor_box_count(map, axis)) * map->steps[axis]);
        is_inside &= at < map->sizes[axis];
        *start += at * map->strides[axis];
    }
    return is_inside;
}
