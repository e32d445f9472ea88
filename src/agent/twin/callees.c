#include "agent/twin/callees.h"

#include "agent/session.h"
#include "agent/twin/publish.h"
#include "base/threads.h"
#include "cubin/addresses.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 1000,
    /* Launches that are queued share what is left, so half of each stays free. */
    CODE_ROOM = 16 << 20,
    STATE_ROOM = 4 << 20,
    ROOMY_SITES = 8192,
    GAP = 4096 /* so that nothing is fetched ahead before it is written */
};

typedef struct {
    uint8_t *host; /* null for device memory */
    CUdeviceptr device;
    size_t size, used;
} Room;

struct Callees {
    Job job;
    Twin *twin;
    Mailbox *mailbox;
    size_t slot_count;
    uint32_t *symbols; /* by slot; 0 for an empty one */
    VEC(Room) mappings;
    /* For late callees. */
    Originals originals;
    LateCallee late;
    unsigned registers;
    Room code, state;
    _Atomic bool is_crowded;
    bool is_served;
    LIST_ENTRY(Callees) served;
};

/* Nobody who holds it calls the driver, which may be waiting for the warp that asks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Callees) served;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

/* Answering */

static size_t take_room(Job *job, Callees *callees, Room *room, size_t size)
{
    size_t start = room->used;
    callees->is_crowded |= start + size > room->size / 2;
    if (size > room->size - start)
        fail(job, REASON_OUT_OF_MEMORY, "too many functions were first called at once");
    room->used += size;
    return start;
}

typedef struct {
    Callees *callees;
    uint32_t symbol;
    uint64_t entrance;
} Question;

/* The code follows its own copy of the tool's parameter. */
static void link_late(Job *job, void *argument)
{
    Question *question = argument;
    Callees *callees = question->callees;
    const Twin *twin = callees->twin;
    if (!question->symbol || !callees->code.host)
        fail(job, REASON_NO_CODE, "a pointer leads out of its kernel's module");
    const Kernel *kernel =
        kernel_open_callee(job, callees->originals.cubin, question->symbol, callees->registers);
    uint64_t address = callees->code.device + callees->code.used;
    LateCallee late = callees->late;
    late.handle = arch_bank_handle(kernel->arch, address, sizeof(ProbeParameter));
    Rewritten rewritten = rewrite_kernel(
        job, kernel, &(RewriteOptions){session_probe(), true, session_settings()->own, &late});
    rewritten.changes.locate = originals_locate;
    rewritten.changes.context = &callees->originals;
    Bytes code = kernel_place(job, kernel, &rewritten.changes, address + GAP);

    ProbeParameter own = {callees->state.device};
    if (!twin->context->fixed_state) {
        size_t size = session_state_size(rewritten.site_count);
        own.state += take_room(job, callees, &callees->state, align_up(size, 16));
    }
    uint8_t *place = callees->code.host +
                     take_room(job, callees, &callees->code, align_up(code.size, GAP) + 2UL * GAP);
    own.sites = rewritten.site_count ? publish_sites(job, twin, kernel, &rewritten, own.state) : 0;
    memcpy(place, &own, sizeof own);
    memcpy(place + GAP, code.data, code.size);
    twin->entry->gaps |= rewritten.gaps;
    reach_include(&twin->entry->reach, rewritten.reach);
    question->entrance = address + GAP + rewritten.changes.parts[0].entrance;
}

/* A function that cannot be rewritten runs as it is, and is listed under its own name. */
static uint64_t answer(Callees *callees, uint32_t symbol)
{
    Question question = {callees, symbol, CALL_ORIGINAL};
    Job job = {0};
    if (!job_try(&job, link_late, &question)) {
        const char *name = symbol ? callees->originals.cubin->symbols.items[symbol].name
                                  : "(a function behind a pointer)";
        KernelEntry *entry = image_kernel_entry(callees->twin->image, name);
        if (entry) {
            kernel_count_unchecked(session_log(), entry, &job.failure);
            callees->twin->facts->unchecked_callee = entry;
        } else {
            session_note_overflow();
        }
    }
    job_release(&job);
    return question.entrance;
}

static void read_mail(Callees *callees)
{
    Mailbox *mailbox = callees->mailbox;
    if (!atomic_exchange(&mailbox->has_mail, 0))
        return;
    for (size_t i = 0; i < callees->slot_count; i++)
        if (mailbox->slots[i].asked && !mailbox->slots[i].answer)
            mailbox->slots[i].answer = answer(callees, callees->symbols[i]);
}

static void *serve(void *unused)
{
    for (;; usleep(POLL_MICROSECONDS)) {
        pthread_mutex_lock(&lock);
        while (LIST_EMPTY(&served))
            pthread_cond_wait(&has_work, &lock);
        for (Callees *each = LIST_FIRST(&served); each; each = LIST_NEXT(each, served))
            read_mail(each);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void start_serving(Job *job, Callees *callees)
{
    static bool has_thread;
    pthread_mutex_lock(&lock);
    has_thread = has_thread || !start_unseen_thread(NULL, serve, NULL);
    callees->is_served = has_thread;
    if (has_thread)
        LIST_INSERT_HEAD(&served, callees, served);
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
    if (!callees->is_served)
        fail(job, REASON_OUT_OF_MEMORY, "the agent cannot start a thread");
}

/* Room */

static Room map_for_device(Job *job, Callees *callees, size_t size)
{
    Room *room = VEC_ADD(job, &callees->mappings);
    *room = (Room){.size = align_up(size, GAP)};
    void *host = mmap(NULL, room->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED)
        fail(job, REASON_OUT_OF_MEMORY, "the agent ran out of memory");
    room->host = host;
    madvise(host, room->size, MADV_DONTFORK);
    CHECK(job, cuMemHostRegister, host, room->size, CU_MEMHOSTREGISTER_DEVICEMAP);
    CHECK(job, cuMemHostGetDevicePointer, &room->device, host, 0);
    return *room;
}

static bool is_low(const Room *room)
{
    pthread_mutex_lock(&lock);
    bool low = room->used >= room->size / 2;
    pthread_mutex_unlock(&lock);
    return low;
}

static void replace_room(Room *room, Room fresh)
{
    pthread_mutex_lock(&lock);
    *room = fresh;
    pthread_mutex_unlock(&lock);
}

static void renew_rooms(Job *job, void *argument)
{
    Callees *callees = argument;
    Context *context = callees->twin->context;
    size_t size = MAX(STATE_ROOM, session_state_size(ROOMY_SITES));
    if (context->fixed_state)
        replace_room(&callees->state, (Room){.device = context->fixed_state});
    else if (is_low(&callees->state))
        replace_room(&callees->state, (Room){NULL, context_allocate(job, context, size), size});
    if (is_low(&callees->code))
        replace_room(&callees->code, map_for_device(job, callees, CODE_ROOM));
}

void callees_make_room(Callees *callees)
{
    if (!callees || !callees->is_crowded || !atomic_exchange(&callees->is_crowded, false))
        return;
    Visit visit = context_enter(callees->twin->context);
    job_try(&callees->job, renew_rooms, callees);
    context_leave(&visit);
}

/* The table */

/* The twin's sections are in the order of the original's. */
static uint32_t twin_symbol(const Kernel *kernel, const KernelPart *part, const Cubin *twin)
{
    size_t before = 0;
    VEC_EACH (other, &kernel->parts)
        before += other->section < part->section;
    VEC_EACH (section, &twin->sections) {
        if (!section_is_code(section) || before--)
            continue;
        VEC_EACH (member, &section->symbols) {
            if (!twin->symbols.items[*member].header.st_value)
                return *member;
        }
    }
    return 0;
}

Bytes callees_prepare_cubin(Job *job, const Kernel *kernel, Bytes extracted)
{
    if (!kernel->follows_pointers || kernel->has_late_callees)
        return extracted;
    const Cubin *twin = cubin_read(job, extracted);
    Indices targets = {0};
    VEC_EACH (part, &kernel->parts) {
        if (part->is_target)
            *VEC_ADD(job, &targets) = twin_symbol(kernel, part, twin);
    }
    return cubin_with_addresses(job, twin, &targets);
}

typedef struct {
    Callees *callees;
    Variant *variant;
    TwinDraft draft;
    Originals *originals, *copies;
} Opening;

static uint64_t entrance_of(Job *job, const Opening *opening, const Symbol *symbol)
{
    const Kernel *kernel = opening->draft.kernel;
    const KernelPart *part = kernel_part(kernel, symbol->header.st_shndx);
    if (!part || !part->is_target)
        return 0;
    const Cubin *twin = opening->copies->cubin;
    return originals_locate(job, &twin->symbols.items[twin_symbol(kernel, part, twin)],
                            opening->copies) +
           opening->draft.rewritten.changes.parts[part - kernel->parts.items].entrance;
}

static void fill_table(Job *job, const Opening *opening)
{
    Callees *callees = opening->callees;
    Context *context = callees->twin->context;
    Linkage *linkage = &opening->variant->linkage;
    const Cubin *cubin = opening->originals->cubin;
    linkage->first_slots = 2 * (uint32_t)cubin->taken.count;
    callees->slot_count = linkage->first_slots + cubin->taken.count + 1;
    callees->symbols = NEW(job, uint32_t, callees->slot_count);
    CalleeSlot *slots = NEW(job, CalleeSlot, callees->slot_count);
    VEC_EACH (index, &cubin->taken) {
        const Symbol *symbol = &cubin->symbols.items[*index];
        uint64_t pointer = originals_locate(job, symbol, opening->originals);
        uint32_t slot = callee_first_slot(pointer, linkage->first_slots);
        while (slots[slot].pointer)
            slot++;
        slots[slot] = (CalleeSlot){pointer, entrance_of(job, opening, symbol)};
        callees->symbols[slot] = *index;
    }
    size_t size = callees->slot_count * sizeof *slots;
    linkage->callees = context_allocate(job, context, size);
    CHECK(job, cuMemcpyHtoDAsync, linkage->callees, slots, size, context->stream);
    CHECK(job, cuStreamSynchronize, context->stream);
}

static void expect_late_callees(Job *job, const Opening *opening)
{
    Callees *callees = opening->callees;
    const Kernel *kernel = opening->draft.kernel;
    const KernelChanges *changes = &opening->draft.rewritten.changes;
    const uint32_t own_words =
        3U << offsetof(ProbeParameter, state) / 4 | 1U << offsetof(ProbeParameter, sites) / 4;
    callees->registers = kernel->registers;
    callees->late = (LateCallee){kernel->parameter_base + changes->added_parameter.offset,
                                 changes->registers, session_probe()->renumbers ? 0 : own_words};
    originals_close(opening->originals);
    callees->originals = *opening->originals;
    callees->originals.addresses = job_copy(job, opening->originals->addresses,
                                            kernel->cubin->symbols.count * sizeof(uint64_t));
    renew_rooms(job, callees);
}

static void open_table(Job *job, void *argument)
{
    const Opening *opening = argument;
    Callees *callees = opening->callees;
    fill_table(job, opening);
    Room mail =
        map_for_device(job, callees, sizeof(Mailbox) + callees->slot_count * sizeof(MailSlot));
    callees->mailbox = (Mailbox *)mail.host;
    opening->variant->linkage.mailbox = mail.device;
    if (opening->draft.kernel->has_late_callees)
        expect_late_callees(job, opening);
    start_serving(job, callees);
}

void callees_open(Job *job, Twin *twin, Variant *variant, TwinDraft draft, Bytes loaded,
                  Originals *originals)
{
    Originals copies = originals_open(job, twin->context, cubin_read(job, loaded), variant->module);
    Callees *callees = variant->callees = malloc(sizeof *callees);
    if (!callees)
        fail(job, REASON_OUT_OF_MEMORY, "the agent ran out of memory");
    *callees = (Callees){.twin = twin, .originals.cubin = originals->cubin};
    if (!job_try(&callees->job, open_table,
                 &(Opening){callees, variant, draft, originals, &copies}))
        fail_with(job, &callees->job.failure);
}

void callees_close(Callees *callees, bool has_context)
{
    if (!callees)
        return;
    pthread_mutex_lock(&lock);
    if (callees->is_served)
        LIST_REMOVE(callees, served);
    pthread_mutex_unlock(&lock);
    VEC_EACH (room, &callees->mappings) {
        if (room->device && has_context)
            driver.cuMemHostUnregister(room->host);
        if (room->host && !callees->twin->context->leaves_memory)
            munmap(room->host, room->size);
    }
    job_release(&callees->job);
    free(callees);
}
