/* A compiler makes many instructions of one operation, so a launch is judged by the sum of the
   sites of one line. A site's count for a launch is known when the next one starts there. */
#include "tools/fp/findings/losses.h"

#include "base/tree.h"
#include "tools/fp/findings/describe.h"
#include "tools/fp/findings/expression.h"

#include <stdlib.h>

enum {
    LEAST_UNDERFLOW = 16, /* elements; fewer are no tensor */
    MOST_PLACES = 1 << 12
};

/* The sites of one line in one launch. */
typedef struct Share {
    uint64_t launch, elements, lost;
    HostPlace place;
    uint16_t stream;
    unsigned uncounted; /* sites */
    bool is_rough, has_example;
    Event example;
    struct Share *next;
} Share;

typedef struct {
    uint32_t stack;
    Share first;
    uint64_t lost, last_step;
    bool is_rough;
} Summary;

typedef struct {
    uint32_t site; /* its first */
    Share *open;
    VEC(Summary) summaries;
} Line;

typedef struct {
    Line *line;
    Share *share; /* of the latest launch that came here */
    uint64_t counter;
} Counted;

typedef struct {
    Code *code;
    Counted *sites;
    VEC(Line *) lines;
} Kernel;

struct Losses {
    const History *history;
    uint32_t pid;
    void *by_code; /* a search tree */
    VEC(Kernel *) kernels;
    Share *spare;
    unsigned places;
    bool has_news;
};

Losses *losses_open(const History *history, uint32_t pid)
{
    return job_copy(history->reading->scratch, &(Losses){history, pid}, sizeof(Losses));
}

static int by_code(const void *left, const void *right)
{
    EntryId a = ((const Kernel *)left)->code->id, b = ((const Kernel *)right)->code->id;
    return (a > b) - (a < b);
}

static Kernel *kernel_of(Losses *losses, Code *code)
{
    Job *job = losses->history->reading->scratch;
    Kernel *const *known = tfind(&(Kernel){code}, &losses->by_code, by_code);
    if (known)
        return *known;
    Kernel *kernel = *VEC_ADD(job, &losses->kernels) = NEW(job, Kernel, 1);
    *kernel = (Kernel){code, NEW(job, Counted, code->site_count)};
    if (!tsearch(kernel, &losses->by_code, by_code))
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    return kernel;
}

static bool are_alike(const Reading *reading, Code *code, uint32_t a, uint32_t b)
{
    FpTag x = SITE_TAG(code, a), y = SITE_TAG(code, b);
    return x.pole == y.pole && x.result == y.result &&
           (x.block < FP_NARROW) == (y.block < FP_NARROW) &&
           same_line(code_source(reading->job, reading->log, code, a),
                     code_source(reading->job, reading->log, code, b));
}

static Line *line_of(const Reading *reading, Kernel *kernel, uint32_t site)
{
    VEC_EACH (line, &kernel->lines) {
        if (are_alike(reading, kernel->code, site, (*line)->site))
            return *line;
    }
    return *VEC_ADD(reading->scratch, &kernel->lines) =
               job_copy(reading->scratch, &(Line){site}, sizeof(Line));
}

static Share *share_of(Losses *losses, Line *line, uint64_t number)
{
    Share *share = line->open;
    while (share && share->launch != number)
        share = share->next;
    if (share)
        return share;
    share = losses->spare ? losses->spare : NEW(losses->history->reading->scratch, Share, 1);
    losses->spare = share->next;
    const Launch *noted = past_launch(losses->history->past, number);
    *share = (Share){number, .place = noted ? noted->place : (HostPlace){0},
                     .stream = noted ? noted->stream : 0, .next = line->open};
    return line->open = share;
}

static void add_to_summary(Losses *losses, Line *line, const Share *share)
{
    VEC_EACH (summary, &line->summaries) {
        if (summary->stack == share->place.stack) {
            if (share->launch < summary->first.launch)
                summary->first = *share;
            summary->lost += MAX(share->lost, 1);
            summary->last_step = MAX(summary->last_step, share->place.step);
            summary->is_rough |= share->is_rough;
            return;
        }
    }
    if (losses->places++ >= MOST_PLACES)
        return;
    losses->has_news = true;
    *VEC_ADD(losses->history->reading->scratch, &line->summaries) = (Summary){
        share->place.stack, *share, MAX(share->lost, 1), share->place.step, share->is_rough};
}

static void judge(Losses *losses, const Kernel *kernel, Line *line, Share *share)
{
    bool is_most = share->lost >= LEAST_UNDERFLOW && share->lost > share->elements / 2;
    if (share->has_example && (SITE_TAG(kernel->code, line->site).pole || is_most))
        add_to_summary(losses, line, share);
    Share **link = &line->open;
    while (*link != share)
        link = &(*link)->next;
    *link = share->next;
    share->next = losses->spare;
    losses->spare = share;
}

static void count_up_to(Losses *losses, const Kernel *kernel, Counted *site, uint64_t counter,
                        bool is_rough)
{
    Share *share = site->share;
    uint64_t more = counter - site->counter;
    *site = (Counted){site->line, NULL, counter};
    if (!share)
        return;
    share->elements += (uint32_t)more;
    share->lost += more >> 32;
    share->is_rough |= is_rough;
    if (!--share->uncounted)
        judge(losses, kernel, site->line, share);
}

void losses_take_event(Losses *losses, Code *code, const Event *event)
{
    Kernel *kernel = kernel_of(losses, code);
    Counted *site = &kernel->sites[event->site];
    if (!site->line)
        site->line = line_of(losses->history->reading, kernel, event->site);
    Share *share = share_of(losses, site->line, event->base.launches_before + event->launch);
    bool has_lost = event->outcomes >> FP_LOST_SHIFT & FP_WARP_ELEMENTS;
    if (has_lost && !share->has_example) {
        share->example = *event;
        share->has_example = true;
    }
    if ((event->outcomes >> FP_LOSS_NEWS_SHIFT & 3) <= has_lost)
        return;
    /* Launches in two streams may have added to the counter at the same time. */
    bool is_rough = site->share && site->share->stream != share->stream;
    share->is_rough |= is_rough;
    share->uncounted++;
    count_up_to(losses, kernel, site, (uint64_t)event->result << 32 | event->count_before,
                is_rough);
    site->share = share;
}

void losses_take_count(Losses *losses, Code *code, uint32_t site, uint64_t counter, bool is_final)
{
    Kernel *kernel = kernel_of(losses, code);
    if (counter >= kernel->sites[site].counter) /* else events have come since it was read */
        count_up_to(losses, kernel, &kernel->sites[site], counter, !is_final);
}

bool losses_have_news(Losses *losses)
{
    bool has_news = losses->has_news;
    losses->has_news = false;
    return has_news;
}

static Finding describe_loss(const Reading *reading, Code *code, const Summary *summary)
{
    Job *job = reading->job;
    const Share *first = &summary->first;
    FpTag tag = SITE_TAG(code, first->example.site);
    Finding finding =
        describe_site(reading, code, first->example.site, &first->example, first->place);
    finding.kind = finding.title = tag.pole ? "saturation" : "underflow";
    finding.format = fp_layouts[tag.result].name ? fp_layouts[tag.result].name : "?";
    finding.severity = SEVERITY_WARNING;
    finding.operation = expression_loss(job, &first->example, tag);
    finding.count = summary->lost;
    finding.count_is_exact = !summary->is_rough;
    finding.last_step = summary->last_step;
    if (!first->elements || !first->lost) /* the program ended before they were read */
        return finding;
    double share = (double)first->lost / (double)first->elements;
    *VEC_ADD(job, &finding.figures) = (Figure){"elements", first->elements};
    *VEC_ADD(job, &finding.figures) = (Figure){"share", .real = share};
    *VEC_ADD(job, &finding.details) =
        (Detail){.text = job_format(
                     job, "in its first launch it %s %s%lu of %lu nonzero elements%s (%.3g%%)",
                     tag.pole ? "clamped" : "flushed", first->is_rough ? "about " : "", first->lost,
                     first->elements, tag.pole ? "" : " to 0", 100 * share)};
    return finding;
}

void losses_close(Losses *losses)
{
    const Reading *reading = losses->history->reading;
    tree_release(losses->by_code);
    bool lacks_counts = false;
    VEC_EACH (kernel, &losses->kernels) {
        VEC_EACH (line, &(*kernel)->lines) {
            while ((*line)->open) {
                lacks_counts |= (*line)->open->has_example;
                (*line)->open->is_rough = true;
                judge(losses, *kernel, *line, (*line)->open);
            }
            VEC_EACH (summary, &(*line)->summaries) {
                Finding finding = describe_loss(reading, (*kernel)->code, summary);
                finding.pid = losses->pid;
                *VEC_ADD(reading->job, &reading->report->findings) = finding;
            }
        }
    }
    if (lacks_counts && !reading->report->is_early)
        reading->report->lapses |= LAPSE_LOST_COUNTS;
    if (losses->places > MOST_PLACES)
        reading->report->lapses |= LAPSE_LOST_EVENTS;
}
