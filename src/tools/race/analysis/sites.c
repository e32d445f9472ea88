#include "tools/race/analysis/sites.h"

#include "cubin/attributes.h"
#include "tools/race/analysis/locks.h"
#include "tools/race/analysis/shortage.h"
#include "tools/race/analysis/stamp.h"
#include "tools/race/analysis/uses.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static AccessSite *sites; /* room for all, of which only the touched pages cost anything */
static uint32_t site_count = 1;

typedef struct {
    Bytes attributes;
    AccessSite *site;
} Lookup;

/* Despite its name, the attribute's masks are of the bytes that are used. */
static void find_ignored_bytes(Job *job, void *argument)
{
    Lookup *lookup = argument;
    for (Attribute attribute; attribute_next(job, &lookup->attributes, &attribute);) {
        size_t words = attribute.id == ATTR_UNUSED_LOAD_BYTES ? attribute_words(&attribute) : 0;
        for (size_t i = 0; i + 1 < words; i += 2)
            if (attribute_word(job, &attribute, i) == lookup->site->offset)
                lookup->site->ignored = (uint16_t)~attribute_word(job, &attribute, i + 1);
    }
}

static void examine_update(AccessSite *site, const Insn *insn)
{
    const Operand *address = insn_operand(insn, OPERAND_ADDRESS);
    const Operand *last = &insn->operands[insn->operand_count - 1];
    bool waits = WHICH(insn, "CAS", "CAST", "EXCH") < 3 || operand_is_zero(last);
    site->marking = MARK_ATOMIC;
    site->use = address == insn->operands || address[-1].reg == RZ ? USE_NONE
                : waits                                            ? USE_POLLED
                                                                   : USE_TESTED;
}

static void examine_load(const SiteSource *source, AccessSite *site, const Insn *insn)
{
    if (insn->op == OP_LDGSTS || insn->op == OP_LDSM) {
        site->use = USE_DATA;
        return;
    }
    LoadUse found = use_of_load(source->code, source->offset / INSN_SIZE);
    site->use = found.use;
    if (found.feeds_swap || (found.use == USE_POLLED && insn->op == OP_LDS))
        site->marking = MARK_ATOMIC;
    if (insn->op == OP_LDG && insn_has(insn, "CONSTANT"))
        site->use = USE_DATA;
    Job job = {0};
    job_try(&job, find_ignored_bytes, &(Lookup){source->attributes, site});
    job_release(&job);
}

/* `volatile` compiles to the system's scope, and so does cuda::atomic by default. The library's
   accesses, at any scope, have generic addresses, which the compiler avoids where it can. */
static void examine(const SiteSource *source, AccessSite *site, const Insn *insn)
{
    bool is_generic = insn->op == OP_LD || insn->op == OP_ST;
    if (WHICH(insn, "STRONG", "MMIO") < 2) {
        site->is_block_scoped = WHICH(insn, "CTA", "SM") < 2;
        site->may_be_atomic = is_generic;
        site->marking = is_generic && !insn_has(insn, "SYS") ? MARK_ATOMIC : MARK_VOLATILE;
    }
    if (insn->op == OP_MEMBAR)
        site->is_block_scoped = WHICH(insn, "CTA", "SM") < 2;
    else if (site->kind == ACCESS_UPDATE)
        examine_update(site, insn);
    else if (site->kind == ACCESS_LOAD)
        examine_load(source, site, insn);
    else
        site->locking = locking_of_store(source->code, source->offset / INSN_SIZE);
}

static Maker maker_of(const Insn *insn)
{
    Op op = insn->op;
    if (op == OP_SYNCS || op == OP_ARRIVES)
        return BY_THREAD_ON_MBARRIER;
    if (op == OP_STAS || op == OP_REDAS)
        return BY_MESSAGE;
    bool is_bulk = op == OP_UBLKCP || op == OP_UBLKRED || op == OP_UTMALDG || op == OP_UTMASTG ||
                   op == OP_UTMAREDG;
    return is_group_product(insn) ? BY_PRODUCT : is_bulk ? BY_COPY : BY_THREAD;
}

static AccessSite *add_site(const SiteSource *source, AccessKind kind, Maker maker)
{
    sites[site_count] = (AccessSite){source->origin,
                                     site_count,
                                     kind,
                                     kind == ACCESS_UPDATE ? MARK_ATOMIC : MARK_PLAIN,
                                     kind == ACCESS_LOAD ? USE_DATA : USE_NONE,
                                     .maker = maker,
                                     .section = source->section,
                                     source->offset};
    return &sites[site_count++];
}

static uint32_t add_sites(const SiteSource *source, AccessKind kind)
{
    if (!sites && !(sites = race_alloc(1U << SITE_BITS, sizeof *sites)))
        return 0;
    const Insn *insn = instruction_at(source->code, source->offset / INSN_SIZE);
    Op op = insn->op;
    Maker maker = maker_of(insn);
    bool copies = op == OP_LDGSTS || maker == BY_COPY || maker == BY_MESSAGE;
    bool reduces = op == OP_UBLKRED || op == OP_UTMAREDG || op == OP_REDAS;
    uint32_t first = site_count;
    if (first + copies >= 1U << SITE_BITS) {
        race_shortages++;
        return 0;
    }
    AccessSite *site = add_site(source, copies ? ACCESS_LOAD : kind, maker);
    if (maker == BY_THREAD)
        examine(source, site, insn);
    if (copies)
        add_site(source, reduces ? ACCESS_UPDATE : ACCESS_STORE,
                 op == OP_LDGSTS && source->defers_small_copies ? BY_SMALL_COPY : maker);
    return first;
}

uint32_t sites_make(_Atomic uint32_t *cached, const SiteSource *source, AccessKind kind)
{
    pthread_mutex_lock(&lock);
    if (!*cached)
        *cached = add_sites(source, kind);
    pthread_mutex_unlock(&lock);
    return *cached;
}

const AccessSite *site_by_id(uint32_t id)
{
    return &sites[id];
}
