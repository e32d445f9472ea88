/* A series is one kernel at one place on the host, and so mostly one tensor of a step. Trends are
   judged by series, so that a mask or a large constant hides nothing else in its module. Time is in
   steps, or in launches where the program has none. */
#include "tools/fp/findings/headroom/gauges.h"

#include "base/tree.h"
#include "report/render/labels.h"
#include "tools/fp/findings/describe.h"
#include "tools/fp/findings/headroom/table.h"
#include "tools/fp/report/sections.h"

enum {
    MOST_SERIES = 1 << 16,
    MOST_WAITING = 1 << 12,
    MOST_WARNINGS = 16,
    /* Growth spreads to the modules downstream, which for so long get no warnings of their own. */
    QUIET_PERIODS = 12
};

typedef struct {
    Code *code;
    uint32_t stack;
    Row *row;
    bool in_steps;
    uint64_t launch, launches; /* the latest that was gauged, and their number */
    Sample latest;             /* the highest of the latest period */
    Trend trend;
} Series;

typedef struct {
    Code *code;
    Event event;
} Level;

typedef struct {
    Level level;
    HostPlace place;
    Outlook outlook;
    bool in_steps;
    Series *series;
    unsigned others;
} Warning;

struct Gauges {
    const History *history;
    uint32_t pid;
    Table *table;
    void *by_place; /* a search tree */
    VEC(Series *) series;
    VEC(Level) waiting;
    VEC(Warning) warnings;
    /* A launch tells of ever higher levels, so these stay open until their series has gone on. */
    VEC(Warning) drafts;
    bool has_news;
};

Gauges *gauges_open(const History *history, uint32_t pid)
{
    Job *job = history->reading->scratch;
    return job_copy(job, &(Gauges){history, pid, table_open(job)}, sizeof(Gauges));
}

static int by_place(const void *left, const void *right)
{
    const Series *a = left, *b = right;
    uint64_t x = (uint64_t)a->code->id << 32 | a->stack, y = (uint64_t)b->code->id << 32 | b->stack;
    return (x > y) - (x < y);
}

static Series *series_of(Gauges *gauges, Code *code, HostPlace place)
{
    const Reading *reading = gauges->history->reading;
    Series *const *known = tfind(&(Series){code, place.stack}, &gauges->by_place, by_place);
    if (known || gauges->series.count == MOST_SERIES)
        return known ? *known : NULL;
    Job *job = reading->scratch;
    const char *module = stacks_module(reading->stacks, job, place, code->symbol);
    Series *series = *VEC_ADD(job, &gauges->series) = NEW(job, Series, 1);
    *series = (Series){code, place.stack,
                       table_row(gauges->table, module ? module : short_name(job, code->name),
                                 module, place.phase == PHASE_BACKWARD)};
    if (!tsearch(series, &gauges->by_place, by_place))
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    return series;
}

static bool follows_soon(const Warning *earlier, const Warning *later)
{
    uint64_t from = earlier->outlook.from.time, to = earlier->outlook.to.time;
    return earlier->in_steps == later->in_steps &&
           later->outlook.to.time < to + (to - from) * QUIET_PERIODS / (TREND_POINTS - 1);
}

/* The warning that already covers it, or null. */
static Warning *covering(const Gauges *gauges, const Warning *draft)
{
    size_t count = gauges->warnings.count;
    Warning *last = count ? &gauges->warnings.items[count - 1] : NULL;
    return last && (count == MOST_WARNINGS || follows_soon(last, draft)) ? last : NULL;
}

static bool is_new(const Gauges *gauges, const Warning *draft)
{
    return draft->outlook.time_left && !row_has_warned(draft->series->row) &&
           !covering(gauges, draft);
}

static void adopt_drafts(Gauges *gauges, size_t count)
{
    Warning *drafts = gauges->drafts.items;
    for (size_t i = 0; i < count; i++) {
        if (!drafts[i].outlook.time_left || row_has_warned(drafts[i].series->row))
            continue;
        row_mark_warned(drafts[i].series->row);
        Warning *earlier = covering(gauges, &drafts[i]);
        if (earlier)
            earlier->others++;
        else
            *VEC_ADD(gauges->history->reading->scratch, &gauges->warnings) = drafts[i];
    }
    gauges->drafts.count -= count;
    if (count)
        memmove(drafts, drafts + count, gauges->drafts.count * sizeof *drafts);
}

/* Takes what each level leads to, also if that is no danger. */
static void revise_drafts(Gauges *gauges, Warning news)
{
    Warning *draft = NULL;
    VEC_EACH (each, &gauges->drafts)
        draft = each->series == news.series ? each : draft;
    if (draft && draft->level.event.launch < news.level.event.launch) {
        adopt_drafts(gauges, (size_t)(draft + 1 - gauges->drafts.items));
        draft = NULL;
    }
    if (draft &&
        (draft->level.event.launch > news.level.event.launch ||
         draft->level.event.result >> FP_LEVEL_SHIFT >= news.level.event.result >> FP_LEVEL_SHIFT))
        return;
    if (!draft && (!news.outlook.time_left || row_has_warned(news.series->row)))
        return;
    *(draft ? draft : VEC_ADD(gauges->history->reading->scratch, &gauges->drafts)) = news;
    gauges->has_news |= gauges_warned_at(gauges) == news.level.event.launch;
}

static void take_level(Gauges *gauges, Level level, HostPlace place)
{
    Series *series = series_of(gauges, level.code, place);
    bool in_steps = place.step >= FP_FIRST_GAUGED_STEP;
    if (!series || in_steps < series->in_steps)
        return;
    if (in_steps > series->in_steps)
        *series = (Series){series->code, series->stack, series->row, true};
    series->launches += level.event.launch > series->launch;
    series->launch = MAX(series->launch, level.event.launch);
    uint32_t steps = MAX(fp_settings(gauges->history->reading->settings)->headroom_period, 1);
    Sample sample = {in_steps ? place.step : level.event.launch,
                     level.event.result >> FP_LEVEL_SHIFT,
                     SITE_TAG(level.code, level.event.site).source, in_steps};
    Outlook outlook = trend_add(&series->trend, in_steps ? place.step / steps : series->launches,
                                sample.time, sample.level, sample.format);
    const TrendPoint *latest = series->trend.scales[0];
    if (latest->time == sample.time && latest->level == sample.level)
        series->latest = sample;
    row_add_to_history(series->row, sample, in_steps ? steps : 1);
    /* A loss scaler drives the gradients to the limit on purpose. */
    if (place.phase == PHASE_BACKWARD && sample.format == FP_F16)
        outlook = (Outlook){0};
    revise_drafts(gauges, (Warning){level, place, outlook, in_steps, series});
}

/* False if its launch has not been noted yet. */
static bool try_level(Gauges *gauges, Level level)
{
    const Past *past = gauges->history->past;
    const Launch *noted = past_launch(past, level.event.launch);
    if (noted)
        take_level(gauges, level, noted->place);
    return noted || level.event.launch <= past_latest_launch(past);
}

bool gauges_take_event(Gauges *gauges, Code *code, const Event *event)
{
    FpFormat format = SITE_TAG(code, event->site).source;
    uint32_t level = event->result >> FP_LEVEL_SHIFT;
    if (!fp_has_levels(format) || level < fp_level_bias(format) || level >= FP_LEVELS)
        return false;
    /* A series must get its launches in their order. */
    if (gauges->waiting.count &&
        gauges->waiting.items->event.launch <= past_latest_launch(gauges->history->past))
        gauges_settle(gauges);
    bool is_zero = level == fp_level_bias(format);
    if (!is_zero && !try_level(gauges, (Level){code, *event}) &&
        gauges->waiting.count < MOST_WAITING)
        *VEC_ADD(gauges->history->reading->scratch, &gauges->waiting) = (Level){code, *event};
    return true;
}

void gauges_settle(Gauges *gauges)
{
    size_t kept = 0;
    VEC_EACH (level, &gauges->waiting) {
        if (!try_level(gauges, *level))
            gauges->waiting.items[kept++] = *level;
    }
    gauges->waiting.count = kept;
}

uint64_t gauges_warned_at(const Gauges *gauges)
{
    size_t count = gauges->warnings.count;
    const Warning *last = count ? &gauges->warnings.items[count - 1] : NULL;
    VEC_EACH (draft, &gauges->drafts) {
        if (is_new(gauges, draft) && !(last && follows_soon(last, draft)))
            last = draft;
    }
    return last ? last->level.event.launch : 0;
}

bool gauges_have_news(Gauges *gauges)
{
    bool has_news = gauges->has_news;
    gauges->has_news = false;
    return has_news;
}

static void add_detail(Job *job, Finding *finding, const char *text)
{
    *VEC_ADD(job, &finding->details) = (Detail){.text = text};
}

static Finding describe_warning(const Reading *reading, const Warning *warning)
{
    Job *job = reading->job;
    const Level *level = &warning->level;
    const Outlook *outlook = &warning->outlook;
    FpFormat format = SITE_TAG(level->code, level->event.site).source;
    const char *unit = warning->in_steps ? "step" : "launch";
    Finding finding =
        describe_site(reading, level->code, level->event.site, &level->event, warning->place);
    finding.kind = "headroom";
    finding.title = "shrinking headroom";
    finding.format = fp_layouts[format].name;
    finding.severity = SEVERITY_WARNING;
    finding.count = 1;
    finding.count_is_exact = true;
    finding.last_step = warning->place.step;
    double bits = level_headroom(outlook->to.level, format);
    *VEC_ADD(job, &finding.figures) = (Figure){"bits", .real = bits};
    *VEC_ADD(job, &finding.figures) =
        (Figure){warning->in_steps ? "steps_left" : "launches_left", outlook->time_left};
    add_detail(job, &finding,
               job_format(job,
                          "its largest value grew from about %s in %s %lu to about %s in %s %lu",
                          rough_number(job, level_magnitude(outlook->from.level, format)), unit,
                          outlook->from.time,
                          rough_number(job, level_magnitude(outlook->to.level, format)), unit,
                          outlook->to.time));
    add_detail(job, &finding,
               job_format(job, "at this rate %s overflows in about %lu more %s (inferred)",
                          outlook->is_for_squares ? "its square" : "it", outlook->time_left,
                          warning->in_steps ? "steps" : "launches"));
    if (warning->others)
        add_detail(job, &finding,
                   job_format(job, "the same goes for %u more of the modules and kernels",
                              warning->others));
    return finding;
}

/* The first overflow after a warning is taken to be the one that it has foretold. */
static void link_to_overflow(const Reading *reading, Finding *warning)
{
    const Findings *findings = &reading->report->findings;
    const Finding *first = NULL;
    VEC_EACH (each, findings) {
        if (each->pid == warning->pid && each->launch > warning->launch &&
            each->severity != SEVERITY_NOTE && !each->came_from.what &&
            !strcmp(each->kind, "inf") && (!first || each->launch < first->launch))
            first = each;
    }
    if (!first)
        return;
    warning->cause = (size_t)(first - findings->items) + 1;
    warning->cause_is_inferred = true;
    uint64_t step = warning->call.step >= FP_FIRST_GAUGED_STEP ? first->call.step : 0;
    add_detail(reading->job, warning,
               job_format(reading->job, "an overflow came in %s %lu", step ? "step" : "launch",
                          step ? step : first->launch));
}

void gauges_close(Gauges *gauges)
{
    const Reading *reading = gauges->history->reading;
    gauges_settle(gauges);
    adopt_drafts(gauges, gauges->drafts.count);
    tree_release(gauges->by_place);
    VEC_EACH (series, &gauges->series)
        row_add_latest((*series)->row, (*series)->latest, fp_settings(reading->settings));
    table_close(gauges->table, reading);
    VEC_EACH (warning, &gauges->warnings) {
        if (warning->level.event.launch <= reading->since)
            continue;
        Finding finding = describe_warning(reading, warning);
        finding.pid = gauges->pid;
        link_to_overflow(reading, &finding);
        *VEC_ADD(reading->job, &reading->report->findings) = finding;
    }
}
