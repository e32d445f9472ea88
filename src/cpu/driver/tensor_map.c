/* Making tensor maps. None of this needs the lock. */
#include "machine/tensor_map.h"

#include "cpu/driver/device.h"

enum {
    ALIGNMENT = 16,
    LARGEST_BOX = 256,
    LARGEST_STEP = 8
};

static CUresult check_pointers(const CUtensorMap *map, const void *address)
{
    TRY(device_check(0));
    if (device_target().sm != HOPPER_SM)
        return not_supported("tensor maps for other GPUs than sm_90");
    VALID(map && (uintptr_t)map % TENSOR_MAP_ALIGNMENT == 0 && (uintptr_t)address % ALIGNMENT == 0);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    static const TensorType types[] = {
        TENSOR_U8,          TENSOR_U16, TENSOR_U32,        TENSOR_S32, TENSOR_U64,
        TENSOR_S64,         TENSOR_F16, TENSOR_F32,        TENSOR_F64, TENSOR_BF16,
        TENSOR_F32_FLUSHED, TENSOR_F32, TENSOR_F32_FLUSHED};
    TRY(check_pointers(encoded, address));
    VALID(type < COUNT(types) && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
          interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
          promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    VALID(rank && rank <= TENSOR_RANKS && sizes && box && steps && (strides || rank == 1));
    VALID(!fill ||
          (fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA && types[type] >= TENSOR_F16));
    if (interleave)
        return not_supported("interleaved tensor maps");
    TensorMap map = {(uint64_t)address,
                     .rank = (uint8_t)rank,
                     .swizzle = (uint8_t)(swizzle ? ALIGNMENT << swizzle : 0),
                     .type = types[type],
                     .rounds_to_tf32 = type >= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32,
                     .fills_with_nan = fill};
    for (unsigned axis = 0; axis < rank; axis++) {
        VALID(sizes[axis] && sizes[axis] <= 1ULL << 32);
        VALID(box[axis] && box[axis] <= LARGEST_BOX && steps[axis] && steps[axis] <= LARGEST_STEP);
        VALID(!axis || (strides[axis - 1] % ALIGNMENT == 0 && strides[axis - 1] < 1ULL << 40));
        map.sizes[axis] = sizes[axis];
        map.strides[axis] = axis ? strides[axis - 1] : tensor_element_size(map.type);
        map.box[axis] = (uint16_t)box[axis];
        map.steps[axis] = (uint8_t)steps[axis];
    }
    uint64_t row = map.box[0] * map.strides[0];
    VALID(row % ALIGNMENT == 0 && (!swizzle || row <= map.swizzle));
    tensor_map_write(&map, (uint8_t *)encoded);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *encoded, void *address)
{
    TRY(check_pointers(encoded, address));
    store_le(encoded, sizeof address, (uint64_t)address);
    return CUDA_SUCCESS;
}
