#include "tools/hang/findings/describe.h"

#include "tools/hang/findings/causes.h"
#include "tools/hang/lack.h"
#include "tools/hang/probes/sites.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_PLACES = 16
};

/* Threads that do the same on one line. */
typedef struct {
    uint32_t site;
    HangTag tag;
    SourceLine source;
    Op op;
    uint64_t threads, polled;
    MbarrierNote awaited;         /* its bits are 0 unless it is known */
    uint32_t block[3], thread[3]; /* the first */
} Crowd;

typedef VEC(Crowd) Crowds;

static bool comes_before(const uint32_t *block, const uint32_t *thread, const Crowd *crowd)
{
    for (int i = 2; i >= 0; i--)
        if (block[i] != crowd->block[i])
            return block[i] < crowd->block[i];
    for (int i = 2; i >= 0; i--)
        if (thread[i] != crowd->thread[i])
            return thread[i] < crowd->thread[i];
    return false;
}

static bool lacks_bytes(MbarrierNote awaited)
{
    return mbarrier_read(awaited.bits).bytes;
}

/* Producers and consumers often wait in one inlined function, for mbarriers of different kinds. */
static bool wait_alike(MbarrierNote a, MbarrierNote b)
{
    return mbarrier_read(a.bits).expected == mbarrier_read(b.bits).expected &&
           lacks_bytes(a) == lacks_bytes(b);
}

static Crowd *crowd_at(const Reading *reading, Code *code, Crowds *crowds, uint32_t site,
                       MbarrierNote awaited)
{
    HangTag tag = {code->sites[site].tag};
    SourceLine source = code_source(reading->job, reading->log, code, site);
    Insn insn;
    Op op = tag.calls_barrier ? OP_BAR : code_instruction(code, site, &insn) ? insn.op : OP_NOP;
    VEC_EACH (known, crowds) {
        if (!wait_alike(known->awaited, awaited))
            continue;
        if (known->site == site ||
            (source.file && known->source.file && known->tag.state == tag.state &&
             known->source.line == source.line && !strcmp(known->source.file, source.file))) {
            known->op = op == OP_BAR ? op : known->op; /* a warp gathers first, and then arrives */
            return known;
        }
    }
    Crowd *crowd = VEC_ADD(reading->job, crowds);
    *crowd = (Crowd){site, tag, source, op};
    return crowd;
}

static Crowds gather(const Reading *reading, Code *code, const Activity *activity,
                     const Running *launch)
{
    Crowds crowds = {0};
    for (size_t i = 0; i < WARP_SLOTS; i++) {
        const WarpNotes *warp = &activity->warps[i];
        uint32_t lanes = warp_is_of(warp, launch) ? activity_lanes(activity, i) : 0;
        for (; lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            LaneNote note = warp->lanes[lane];
            HangTag tag = {note.site < code->site_count ? code->sites[note.site].tag : 0};
            if (tag.state != note.state || tag.starts)
                continue;
            /* A lane that keeps coming back to a wait spins in the loop around it. */
            uint32_t site = note.site + (activity_stirred(activity, i) >> lane & 1 ? tag.spin : 0);
            if (site >= code->site_count)
                continue;
            bool is_known =
                (HangTag){code->sites[site].tag}.reads_mbarrier && warp->awaited.site == site;
            MbarrierNote awaited = is_known ? warp->awaited : (MbarrierNote){0};
            Crowd *crowd = crowd_at(reading, code, &crowds, site, awaited);
            uint32_t thread[3] = {note.thread & 1023, note.thread >> 10 & 1023, note.thread >> 20};
            if (crowd->threads++ && !comes_before(warp->block, thread, crowd))
                continue;
            memcpy(crowd->block, warp->block, sizeof crowd->block);
            memcpy(crowd->thread, thread, sizeof thread);
            crowd->awaited = awaited;
            crowd->polled = crowd->tag.state == LANE_SPINS ? warp->polled : 0;
        }
    }
    return crowds;
}

/* Those who keep the others waiting come first. An mbarrier that lacks bytes, or has some of its
   arrivals, is nearer the cause than one that nobody has come to. Only its own block can end a spin
   on shared memory, so there it is the barrier that holds the rest of the block. */
static int rank_of(const Crowd *crowd)
{
    Mbarrier state = mbarrier_read(crowd->awaited.bits);
    if (crowd->tag.state != LANE_WAITS)
        return crowd->tag.state == LANE_WORKS                 ? 0
               : state.bytes                                  ? 1
               : state.pending < state.expected               ? 2
               : crowd->op == OP_LDS || crowd->op == OP_ATOMS ? 5
                                                              : 3;
    return crowd->op == OP_BAR ? 4 : 6;
}

static int by_rank(const void *left, const void *right)
{
    const Crowd *a = left, *b = right;
    if (rank_of(a) != rank_of(b))
        return rank_of(a) - rank_of(b);
    if (a->threads != b->threads)
        return a->threads > b->threads ? -1 : 1;
    return a->site < b->site ? -1 : 1;
}

static const char *mbarrier_wait(Job *job, MbarrierNote awaited)
{
    enum {
        WITHIN_BLOCK = 0xffffff
    };
    return awaited.bits
               ? job_format(job, "on the mbarrier at shared 0x%x%s", awaited.address & WITHIN_BLOCK,
                            mbarrier_lack(job, mbarrier_read(awaited.bits)))
               : "until an mbarrier completes";
}

static Related place_of(const Reading *reading, Code *code, const Crowd *crowd)
{
    Job *job = reading->job;
    static const char *const roles[] = {
        [LANE_WORKS] = "runs", [LANE_SPINS] = "spins", [LANE_WAITS] = "waits"};
    const char *role = roles[crowd->tag.state];
    const char *how = crowd->tag.state == LANE_WORKS ? "this loop"
                      : crowd->tag.endless           ? "in a loop that nothing can end"
                      : crowd->op == OP_SYNCS        ? mbarrier_wait(job, crowd->awaited)
                      : crowd->polled ? job_format(job, "on the value at 0x%" PRIx64, crowd->polled)
                      : crowd->tag.state == LANE_SPINS ? "on a value in memory"
                      : crowd->tag.covers_more
                          ? "at this barrier, or at one that follows it directly"
                      : crowd->op == OP_BAR          ? "at a barrier for others of the block"
                      : crowd->op == OP_UCGABAR_WAIT ? "for other blocks of the cluster"
                                                     : "for other lanes of the warp";
    bool is_one = crowd->threads == 1;
    const char *text =
        job_format(job, "%" PRIu64 " thread%s %.*s %s, %s block (%u,%u,%u), thread (%u,%u,%u)",
                   crowd->threads, is_one ? "" : "s", (int)strlen(role) - !is_one, role, how,
                   is_one ? "in" : "the first in", crowd->block[0], crowd->block[1],
                   crowd->block[2], crowd->thread[0], crowd->thread[1], crowd->thread[2]);
    return place_at(reading, code, crowd->site, role, text);
}

/* A collective library's kernels wait for their peers, whatever memory they do it through. */
static bool waits_for_peer(const Scene *scene, const Code *code, const Crowds *crowds)
{
    bool is_collective = strstr(code->symbol, "nccl") || strstr(code->symbol, "nvshmem");
    VEC_EACH (crowd, crowds) {
        if (is_collective && crowd->tag.state == LANE_SPINS)
            return true;
        VEC_EACH (range, &scene->shared) {
            if (crowd->polled - range->address < range->size)
                return true;
        }
    }
    return false;
}

static Finding start_finding(const Scene *scene, const Note *note, const char *symbol)
{
    return (Finding){.kind = "launch",
                     .severity = SEVERITY_WARNING,
                     .kernel = symbol ? demangle(scene->reading->job, symbol) : "",
                     .symbol = symbol,
                     .pid = scene->pid,
                     .launch = symbol ? note->launch : 0,
                     .count = 1,
                     .count_is_exact = true};
}

static void add_finding(const Scene *scene, Finding *finding, const Note *note, const char *symbol,
                        Detail verdict)
{
    const Reading *reading = scene->reading;
    *VEC_ADD(reading->job, &finding->details) = verdict;
    finding->call = stacks_describe(reading->stacks, note->place, symbol, finding->source);
    finding->source = finding->call.source;
    *VEC_ADD(reading->job, &reading->report->findings) = *finding;
}

static Detail judge(const Scene *scene, const Code *code, const Running *launch,
                    const Crowds *crowds, Finding *finding)
{
    Job *job = scene->reading->job;
    double seconds = (double)(launch->ran_at - launch->first_seen + WATCH_PATIENCE) / 1000;
    if (launch->unmoving < RECENT_COPIES || !crowds->count) {
        finding->title = "slow kernel";
        return (Detail){"verdict", "slow",
                        job_format(job,
                                   "it has run for %.1f s and still gets on: it is slow, or a "
                                   "loop's condition never holds",
                                   seconds)};
    }
    finding->kind = "hang";
    finding->severity = SEVERITY_ERROR;
    if (waits_for_peer(scene, code, crowds)) {
        finding->title = "wait for another rank";
        finding->severity = SEVERITY_WARNING;
        return (Detail){"verdict", "other-rank",
                        job_format(job,
                                   "it has run for %.1f s and waits for another process: look for "
                                   "the rank that has not come here",
                                   seconds)};
    }
    finding->title = "hang";
    return (Detail){"verdict", "stuck",
                    job_format(job, "it has run for %.1f s, and no thread gets on", seconds)};
}

/* A launch that gets on has no cause to give: its notes are of a moment that has passed. */
static void add_causes(const Reading *reading, Code *code, const Activity *activity,
                       const Running *launch, const Crowds *crowds, Finding *finding)
{
    const Notes *notes = &activity->entry->notes;
    const Crowd *first = crowds->items;
    Related announcer;
    if (first->awaited.bits)
        add_mbarrier_fields(reading->job, finding, first->awaited);
    if (find_announcer(reading, code, notes, first->block, first->awaited, &announcer))
        *VEC_ADD(reading->job, &finding->related) = announcer;
    add_unstarted_blocks(reading->job, finding, notes, launch);
}

void describe_launch(const Scene *scene, const Activity *activity, const Running *launch)
{
    const Reading *reading = scene->reading;
    Code *code = code_open(reading->job, reading->log, launch->sites);
    if (!code)
        return;
    Crowds crowds = gather(reading, code, activity, launch);
    if (crowds.count)
        qsort(crowds.items, crowds.count, sizeof(Crowd), by_rank);
    Finding finding = start_finding(scene, &launch->note, code->symbol);
    finding.replay = launch->replay;
    Detail verdict = judge(scene, code, launch, &crowds, &finding);
    if (!strcmp(finding.kind, "hang"))
        add_causes(reading, code, activity, launch, &crowds, &finding);
    for (size_t i = 1; i < MIN(crowds.count, MOST_PLACES); i++)
        *VEC_ADD(reading->job, &finding.related) = place_of(reading, code, &crowds.items[i]);
    if (crowds.count) {
        finding_take_place(&finding, place_of(reading, code, crowds.items));
        memcpy(finding.block, crowds.items->block, sizeof finding.block);
        memcpy(finding.thread, crowds.items->thread, sizeof finding.thread);
    }
    add_finding(scene, &finding, &launch->note, code->symbol, verdict);
    code_close(code);
}

void describe_unseen(const Scene *scene, const Note *suspect, uint64_t milliseconds)
{
    Job *job = scene->reading->job;
    const char *symbol = kernel_symbol(job, scene->reading->log, suspect->kernel);
    Finding finding = start_finding(scene, suspect, symbol);
    finding.title = "unfinished work";
    const char *text =
        job_format(job, "queued work has not ended for %.1f s, and no checked kernel runs: %s",
                   (double)milliseconds / 1000,
                   symbol ? "this was the last launch that was not checked"
                          : "a stream waits for an event, a value in memory or a host function");
    add_finding(scene, &finding, suspect, symbol, (Detail){"verdict", "unseen", text});
}

void describe_idle(const Scene *scene, const Note *latest, uint64_t milliseconds)
{
    Finding finding = start_finding(scene, latest, NULL);
    finding.title = "stall on the host";
    const char *text = job_format(scene->reading->job,
                                  "the GPU has been idle for %.1f s, since launch %" PRIu64
                                  " ended: the host gives it no work",
                                  (double)milliseconds / 1000, latest->launch);
    add_finding(scene, &finding, latest, NULL, (Detail){"verdict", "host", text});
}
