#include "agent/launch/variables.h"

static bool is_nameless(const Symbol *symbol)
{
    return !symbol_is_variable(symbol) || *symbol->name == '$';
}

static bool points_to_nameless(const Cubin *cubin, const Symbol *variable)
{
    uint32_t section = variable->header.st_shndx;
    VEC_EACH (table, &cubin->sections) {
        if (!section_is_relocations(table) || table->header.sh_info != section)
            continue;
        VEC_EACH (relocation, &table->relocations) {
            if (relocation->offset - variable->header.st_value < variable->header.st_size &&
                is_nameless(&cubin->symbols.items[relocation->symbol]))
                return true;
        }
    }
    return false;
}

Variables variables_of(Job *job, const Twin *twin)
{
    const Cubin *cubin = image_cubin(job, twin->image, twin->context->sm);
    Variables found = {0};
    VEC_EACH (symbol, &cubin->symbols) {
        const Section *section = symbol_section(cubin, symbol);
        CUdeviceptr start;
        size_t size;
        if ((section_is_global(section) || section_is_user_constant(section)) &&
            !is_nameless(symbol) && !points_to_nameless(cubin, symbol) &&
            !driver.cuModuleGetGlobal(&start, &size, twin->original_module, symbol->name) && size &&
            size == symbol->header.st_size)
            *VEC_ADD(job, &found) = (Variable){symbol->name, start, size};
    }
    return found;
}
