/* Tensor maps. Their fields lie where the compiler's code for tensormap.replace puts them, so a
   kernel may change a map or make its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PIECE = 16, /* bytes that a bulk copy moves together, and that a swizzle keeps together */
    TENSOR_MAP_SIZE = 128,
    TENSOR_MAP_ALIGNMENT = 64,
    TENSOR_MAP_USED = 64, /* bytes that hold the fields below */
    TENSOR_RANKS = 5
};

typedef enum {
    TENSOR_U8,
    TENSOR_U16,
    TENSOR_U32,
    TENSOR_S32,
    TENSOR_U64,
    TENSOR_S64,
    TENSOR_F16,
    TENSOR_F32,
    TENSOR_F32_FLUSHED,
    TENSOR_F64,
    TENSOR_BF16,
    TENSOR_TYPES
} TensorType;

typedef struct {
    uint64_t address;
    uint64_t sizes[TENSOR_RANKS];
    uint64_t strides[TENSOR_RANKS]; /* in bytes; the first is that of an element */
    uint16_t box[TENSOR_RANKS];
    uint8_t steps[TENSOR_RANKS];
    uint8_t rank;
    uint8_t swizzle; /* its span in bytes, or 0 */
    TensorType type;
    bool rounds_to_tf32, fills_with_nan;
} TensorMap;

/* Offsets in bytes. Sizes, steps and the rank are kept less one, and strides in units of 16. */
enum {
    MAP_AT_FLAGS = 8,
    MAP_AT_STRIDES = 12,
    MAP_AT_STRIDE_TOPS = 28,
    MAP_AT_SIZES = 32,
    MAP_AT_STEPS = 52,
    MAP_AT_BOX = 55
};

/* The first bit of each field of the flags. */
enum {
    MAP_BIT_RANK = 4,
    MAP_BIT_TYPE = 7,
    MAP_BIT_INTERLEAVE = 11,
    MAP_BIT_SWIZZLE = 13,
    MAP_BIT_NAN_FILL = 15,
    MAP_BIT_TF32 = 16,
    MAP_BIT_OTHER_SWIZZLE = 22
};

static inline unsigned tensor_element_size(TensorType type)
{
    static const uint8_t sizes[TENSOR_TYPES] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
    return sizes[type];
}

/* The values must fit their fields. */
void tensor_map_write(const TensorMap *map, uint8_t bytes[TENSOR_MAP_SIZE]);

/* False for an interleaved layout, or an unknown type or swizzle. */
bool tensor_map_read(const uint8_t bytes[TENSOR_MAP_USED], TensorMap *map);

/* How many elements of a box lie along an axis. */
static inline uint32_t tensor_box_count(const TensorMap *map, unsigned axis)
{
    return axis ? (map->box[axis] + map->steps[axis] - 1U) / map->steps[axis] : map->box[0];
}

/* Finds where the line of the tensor starts in which a row of the box at `corner` lies. False if
   that is outside the tensor. */
bool tensor_find_row(const TensorMap *map, const int32_t *corner, uint32_t row, uint64_t *start);

/* The 16-byte pieces of each 128 bytes change places by the address's next bits. */
static inline uint32_t swizzled(uint32_t address, uint32_t span)
{
    return span ? address ^ (address >> 3 & (span - PIECE)) : address;
}
