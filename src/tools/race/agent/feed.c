#include "tools/race/agent/feed.h"

static const Traced *traced_of(const Subject *subject)
{
    return (const Traced *)subject;
}

size_t traced_part(const Traced *traced, uint32_t section)
{
    size_t part = 0;
    while (part + 1 < traced->kernel->part_count && traced->kernel->parts[part].section != section)
        part++;
    return part;
}

static CodeReference refer(const Subject *subject, const AccessSite *site)
{
    const SitesEntry *sites = traced_of(subject)->sites;
    const SiteRecord *record = site->origin;
    CodeReference code = {sites->lines, sites->sm, record->place};
    memcpy(code.callers, record->callers, sizeof code.callers);
    memcpy(code.instruction, record->instruction, sizeof code.instruction);
    return code;
}

static Instructions code_around(const Subject *subject, const AccessSite *site)
{
    const Traced *traced = traced_of(subject);
    return traced->code[traced_part(traced, site->section)];
}

static Relation relate(const Subject *earlier, const Subject *later)
{
    return turns_relate(&traced_of(earlier)->turn, &traced_of(later)->turn);
}

static bool host_can_see(const Subject *subject, uint64_t address)
{
    (void)subject;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, is_managed = 0;
    driver.cuPointerGetAttributes(COUNT(asked), asked, (void *[]){&type, &is_managed}, address);
    return is_managed || type == CU_MEMORYTYPE_HOST;
}

static bool was_renewed(const Subject *earlier, const Subject *later, uint64_t address)
{
    return turns_span_allocation(&traced_of(earlier)->turn, &traced_of(later)->turn, address);
}

const Feed trace_feed = {sizeof(Traced), refer,        code_around,
                         relate,         host_can_see, .was_renewed = was_renewed};
