/* What a relocation means, and how the driver would apply it. */
#include "cubin/cubin.h"
#include "sass/insn.h"

static bool is_whole(uint32_t type)
{
    return type == R_CUDA_64 || type == R_CUDA_G64 || type == R_CUDA_FUNC_DESC_64;
}

static bool is_high_half(uint32_t type)
{
    return type == R_CUDA_ABS32_HI || type == R_CUDA_FUNC_DESC32_HI;
}

bool relocation_is_address(const Relocation *relocation)
{
    uint32_t type = relocation->type;
    return is_whole(type) || is_high_half(type) || type == R_CUDA_ABS32_LO ||
           type == R_CUDA_FUNC_DESC32_LO;
}

bool relocation_takes_function(const Cubin *cubin, const Section *section,
                               const Relocation *relocation)
{
    const Section *home = symbol_section(cubin, &cubin->symbols.items[relocation->symbol]);
    return relocation_is_address(relocation) && section_is_code(home) &&
           !(home == section && relocation->addend);
}

bool relocation_apply(const Relocation *relocation, uint64_t address, uint8_t *data, size_t size)
{
    if (relocation->offset + (is_whole(relocation->type) ? 8 : INSN_SIZE) > size)
        return false;
    uint8_t *at = data + relocation->offset;
    uint64_t value = address + (uint64_t)relocation->addend;
    if (is_whole(relocation->type))
        store_le(at, 8, value + (relocation->addend_in_place ? load_le(at, 8) : 0));
    else
        insn_patch_immediate(at, (uint32_t)(is_high_half(relocation->type) ? value >> 32 : value));
    return true;
}
