#include "agent/twin/originals.h"

#include "cubin/addresses.h"
#include "sass/insn.h"

Originals originals_open(Job *job, const Context *context, const Cubin *cubin, CUmodule module)
{
    size_t count = cubin->symbols.count, size = 0;
    Originals originals = {cubin, module, NEW(job, uint64_t, count)};
    CUdeviceptr table;
    if (strcmp(cubin->symbols.items[count - 1].name, ADDRESS_TABLE) != 0)
        return originals;
    CHECK(job, cuModuleGetGlobal, &table, &size, module, ADDRESS_TABLE);
    CHECK(job, cuMemcpyDtoHAsync, originals.addresses, table, MIN(size, count * sizeof(uint64_t)),
          context->stream);
    CHECK(job, cuStreamSynchronize, context->stream);
    return originals;
}

static bool has_namesake(const Cubin *cubin, const Symbol *variable)
{
    /* Only linking can bring two local names together. */
    if (ELF64_ST_BIND(variable->header.st_info) != STB_LOCAL)
        return false;
    VEC_EACH (other, &cubin->symbols) {
        if (other != variable && symbol_is_variable(other) && !strcmp(other->name, variable->name))
            return true;
    }
    return false;
}

/* 0 if its name does not lead to it. */
static uint64_t find_by_name(const Originals *originals, const Symbol *variable)
{
    CUdeviceptr address;
    size_t size;
    bool is_found = !originals->is_closed && symbol_is_variable(variable) &&
                    !has_namesake(originals->cubin, variable) &&
                    !driver.cuModuleGetGlobal(&address, &size, originals->module, variable->name) &&
                    size == variable->header.st_size;
    return is_found ? address : 0;
}

/* All must agree, since code that the agent has compiled might lay them out in another way. */
uint64_t originals_constants(Job *job, Originals *originals)
{
    if (originals->constants)
        return originals->constants;
    uint64_t start = 0;
    VEC_EACH (symbol, &originals->cubin->symbols) {
        bool is_constant = section_is_user_constant(symbol_section(originals->cubin, symbol));
        uint64_t address =
            is_constant && symbol->header.st_size ? find_by_name(originals, symbol) : 0;
        if (address && start && address - symbol->header.st_value != start)
            fail(job, REASON_UNBOUND_VARIABLE, "the driver has put %.160s elsewhere", symbol->name);
        if (address)
            start = address - symbol->header.st_value;
    }
    if (!start || start % HANDLE_ALIGNMENT)
        fail(job, REASON_UNBOUND_VARIABLE, "the driver does not show where its constants are");
    return originals->constants = start;
}

uint64_t originals_locate(Job *job, const Symbol *symbol, void *argument)
{
    Originals *originals = argument;
    if (section_is_user_constant(symbol_section(originals->cubin, symbol)))
        return originals_constants(job, originals) + symbol->header.st_value;
    uint64_t *address = &originals->addresses[symbol - originals->cubin->symbols.items];
    if (!*address && !(*address = find_by_name(originals, symbol)))
        fail(job, REASON_UNBOUND_VARIABLE, "the driver does not show where %.160s is",
             symbol->name);
    return *address;
}

void originals_close(Originals *originals)
{
    const Cubin *cubin = originals->cubin;
    for (size_t i = 0; i < cubin->symbols.count; i++) {
        const Symbol *symbol = &cubin->symbols.items[i];
        if (!originals->addresses[i] && section_is_global(symbol_section(cubin, symbol)))
            originals->addresses[i] = find_by_name(originals, symbol);
    }
    originals->is_closed = true;
}
