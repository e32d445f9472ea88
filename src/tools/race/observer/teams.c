#include "tools/race/observer/teams.h"

#include "cubin/gcc.h"
#include "tools/race/analysis/sites.h"

static bool section_has(const Cubin *cubin, uint32_t section, bool (*is_named)(const char *name))
{
    VEC_EACH (member, &cubin->sections.items[section].symbols) {
        const Symbol *symbol = &cubin->symbols.items[*member];
        if (!symbol->header.st_value && is_named(symbol->name))
            return true;
    }
    return false;
}

static bool starts_teams(const Kernel *kernel)
{
    const Cubin *cubin = kernel->cubin;
    VEC_EACH (relocation, &cubin->sections.items[kernel->parts.items[0].section].relocations) {
        if (gcc_starts_teams(cubin->symbols.items[relocation->symbol].name))
            return true;
    }
    return false;
}

static bool is_in_runtime(const Kernel *kernel, Stamp access)
{
    return section_has(kernel->cubin, site_by_id(access.site)->section, gcc_is_runtime);
}

bool teams_begin(const Launch *launch)
{
    static atomic_flag was_told = ATOMIC_FLAG_INIT;
    if (!starts_teams(launch->grid->function->kernel))
        return false;
    if (!atomic_flag_test_and_set(&was_told))
        log_publish_remark(launch->grid->mark.log,
                           "in GCC's OpenMP regions, races within one warp and with the runtime's "
                           "own accesses are not reported");
    return true;
}

bool teams_excuse(const Kernel *kernel, Stamp earlier, Stamp later)
{
    return same_warp(earlier, later) || is_in_runtime(kernel, earlier) ||
           is_in_runtime(kernel, later);
}
