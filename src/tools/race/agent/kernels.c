#include "tools/race/agent/kernels.h"

#include "agent/session.h"

#include <stdlib.h>

/* KernelEntry.own. */
enum {
    OWN_KERNELS,
    OWN_SHARE
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const TracedKernel *kernel_for(const KernelEntry *entry, const Arch *arch)
{
    const TracedKernel *known = (const TracedKernel *)entry->own[OWN_KERNELS];
    while (known && known->arch != arch)
        known = known->next;
    return known;
}

const TracedKernel *kernel_of(const Twin *twin, const SitesEntry *sites)
{
    return kernel_for(twin->entry, arch_find(sites->sm));
}

const Failure *kernel_obstacle(const KernelEntry *entry)
{
    static const Failure no_sites = {REASON_CONTROL_FLOW,
                                     "it has no instruction that a trace tells of"};
    const TracedKernel *known = (const TracedKernel *)entry->own[OWN_KERNELS];
    return !known                  ? NULL
           : known->failure.reason ? &known->failure
           : known->site_count     ? NULL
                                   : &no_sites;
}

static void note_flags(TracedKernel *traced, const Program *program)
{
    for (const Insn *insn = program->insns; insn < program->insns + program->count; insn++) {
        if (!insn_global_address(insn) || WHICH(insn, "STRONG", "MMIO") == 2)
            continue;
        bool loads = insn->op == OP_LD || insn->op == OP_LDG,
             updates = insn->op == OP_ATOM || insn->op == OP_ATOMG;
        traced->may_signal |= !loads;
        traced->may_wait |= loads || (updates && insn_operand(insn, OPERAND_REG)->reg != RZ);
    }
}

/* Code without probes may hold the barrier that orders the rest. */
static Failure obstacle_in(const Kernel *kernel)
{
    bool escapes = false;
    VEC_EACH (part, &kernel->parts)
        escapes |= part->escapes;
    return kernel->launches_kernels
               ? (Failure){REASON_CONTROL_FLOW,
                           "it launches kernels, which a trace cannot tell apart"}
           : kernel->has_late_callees || escapes
               ? (Failure){REASON_CONTROL_FLOW,
                           "it calls functions through pointers that a trace cannot follow"}
               : (Failure){0};
}

static Bytes copy_bytes(Job *job, Bytes bytes)
{
    return bytes.size ? (Bytes){job_copy(job, bytes.data, bytes.size), bytes.size} : (Bytes){0};
}

typedef struct {
    TracedKernel *traced;
    const Kernel *kernel;
    const Rewritten *rewritten;
} Keeping;

static void copy_kernel(Job *job, void *argument)
{
    const Keeping *what = argument;
    TracedKernel *traced = what->traced;
    const Section *sections = what->kernel->cubin->sections.items;
    traced->arch = what->kernel->arch;
    traced->failure = obstacle_in(what->kernel);
    traced->site_count = what->rewritten->site_count;
    traced->access_sites = job_alloc(job, traced->site_count, sizeof *traced->access_sites);
    traced->parts = NEW(job, TracedPart, what->kernel->parts.count);
    VEC_EACH (part, &what->kernel->parts) {
        note_flags(traced, what->rewritten->parts[traced->part_count].program);
        traced->parts[traced->part_count++] =
            (TracedPart){part->section, copy_bytes(job, part->listing.text),
                         copy_bytes(job, sections[sections[part->section].info].data)};
    }
}

void kernel_keep(Job *job, const Twin *twin, const Kernel *kernel, const Rewritten *rewritten)
{
    if (kernel_for(twin->entry, kernel->arch))
        return;
    TracedKernel *traced = calloc(1, sizeof *traced);
    if (!traced || !job_try(&traced->job, copy_kernel, &(Keeping){traced, kernel, rewritten})) {
        if (traced)
            job_release(&traced->job);
        free(traced);
        fail(job, REASON_OUT_OF_MEMORY, "the agent ran out of memory");
    }
    pthread_mutex_lock(&lock);
    traced->next = (TracedKernel *)twin->entry->own[OWN_KERNELS];
    twin->entry->own[OWN_KERNELS] = (uintptr_t)traced;
    pthread_mutex_unlock(&lock);
}

ShareEntry *share_of(KernelEntry *kernel)
{
    pthread_mutex_lock(&lock);
    ShareEntry *share = (ShareEntry *)kernel->own[OWN_SHARE];
    if (!share && (share = (ShareEntry *)log_append(session_log(), sizeof *share))) {
        share->kernel = session_id(kernel);
        log_publish(&share->entry, ENTRY_OWN);
        kernel->own[OWN_SHARE] = (uintptr_t)share;
    }
    pthread_mutex_unlock(&lock);
    return share;
}
