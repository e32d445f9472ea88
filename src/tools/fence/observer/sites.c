#include "tools/fence/observer/sites.h"

#include "cpu/async/async.h"
#include "cubin/attributes.h"
#include "tools/fence/observer/shortage.h"
#include "tools/fence/observer/stamp.h"
#include "tools/fence/observer/uses.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Site *sites; /* room for all, of which only the touched pages cost anything */
static uint32_t site_count = 1;

typedef struct {
    const Cubin *cubin;
    Site *site;
} Lookup;

/* Despite its name, the attribute's masks are of the bytes that are used. */
static void find_ignored_bytes(Job *job, void *argument)
{
    const Lookup *lookup = argument;
    const Node *node = lookup->site->node;
    VEC_EACH (section, &lookup->cubin->sections) {
        if (section->header.sh_type != SHT_CUDA_INFO || section->owner != node->section)
            continue;
        Bytes rest = section->data;
        for (Attribute attribute; attribute_next(job, &rest, &attribute);) {
            size_t words = attribute.id == ATTR_UNUSED_LOAD_BYTES ? attribute_words(&attribute) : 0;
            for (size_t i = 0; i + 1 < words; i += 2)
                if (attribute_word(job, &attribute, i) == node->offset)
                    lookup->site->ignored = (uint16_t)~attribute_word(job, &attribute, i + 1);
        }
    }
}

static void examine_update(Site *site, const Insn *insn)
{
    const Operand *address = insn_operand(insn, OPERAND_ADDRESS);
    const Operand *last = &insn->operands[insn->operand_count - 1];
    bool waits = WHICH(insn, "CAS", "CAST", "EXCH") < 3 || operand_is_zero(last);
    site->marking = MARK_ATOMIC;
    site->use = address == insn->operands || address[-1].reg == RZ ? USE_NONE
                : waits                                            ? USE_POLLED
                                                                   : USE_TESTED;
}

static void examine_load(const Module *module, Site *site)
{
    const Node *node = site->node;
    if (node->step.insn.op == OP_LDGSTS || node->step.insn.op == OP_LDSM) {
        site->use = USE_DATA;
        return;
    }
    LoadUse found = use_of_load(&module->routines[node->section], node);
    site->use = found.use;
    if (found.feeds_swap || (found.use == USE_POLLED && node->step.insn.op == OP_LDS))
        site->marking = MARK_ATOMIC;
    if (node->step.insn.op == OP_LDG && insn_has(&node->step.insn, "CONSTANT"))
        site->use = USE_DATA;
    Job job = {0};
    job_try(&job, find_ignored_bytes, &(Lookup){module->cubin, site});
    job_release(&job);
}

/* `volatile` compiles to the system's scope, and so does cuda::atomic by default. The library's
   accesses, at any scope, have generic addresses, which the compiler avoids where it can. */
static void examine(const Module *module, Site *site)
{
    const Insn *insn = &site->node->step.insn;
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
        examine_load(module, site);
}

static Maker maker_of(const Insn *insn)
{
    if (insn->op == OP_SYNCS || insn->op == OP_ARRIVES)
        return BY_THREAD_ON_MBARRIER;
    if (insn->op == OP_STAS || insn->op == OP_REDAS)
        return BY_MESSAGE;
    return is_group_product(insn) ? BY_PRODUCT : starts_deferred(insn) ? BY_COPY : BY_THREAD;
}

static Site *add_site(const Node *node, AccessKind kind)
{
    sites[site_count] = (Site){node,
                               site_count,
                               kind,
                               kind == ACCESS_UPDATE ? MARK_ATOMIC : MARK_PLAIN,
                               kind == ACCESS_LOAD ? USE_DATA : USE_NONE,
                               .maker = maker_of(&node->step.insn),
                               node->section,
                               node->offset};
    return &sites[site_count++];
}

/* An instruction that copies gets two: a load, then a store or an update. */
static uint32_t add_sites(const Module *module, Node *node, AccessKind kind)
{
    if (!sites && !(sites = race_alloc(1U << SITE_BITS, sizeof *sites)))
        return 0;
    Op op = node->step.insn.op;
    Maker maker = maker_of(&node->step.insn);
    bool copies = op == OP_LDGSTS || maker == BY_COPY || maker == BY_MESSAGE;
    bool reduces = op == OP_UBLKRED || op == OP_UTMAREDG || op == OP_REDAS;
    uint32_t first = site_count;
    if (first + copies >= 1U << SITE_BITS) {
        race_shortages++;
        return 0;
    }
    Site *site = add_site(node, copies ? ACCESS_LOAD : kind);
    if (maker == BY_THREAD)
        examine(module, site);
    if (copies)
        add_site(node, reduces ? ACCESS_UPDATE : ACCESS_STORE);
    node->observation = first;
    return first;
}

const Site *site_of(const Module *module, const Node *node, AccessKind kind)
{
    uint32_t id = node->observation;
    if (!id) {
        pthread_mutex_lock(&lock);
        id = node->observation ? node->observation : add_sites(module, (Node *)node, kind);
        pthread_mutex_unlock(&lock);
    }
    return id ? &sites[id + (sites[id].kind != kind)] : NULL;
}

const Site *site_by_id(uint32_t id)
{
    return &sites[id];
}
