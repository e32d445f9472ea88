#include "report/render/trail.h"

enum {
    MOST_CAUSES = 3,
    MOST_EFFECTS = 8
};

const char *finding_title(Job *job, const json_t *finding)
{
    const char *title = field_text_or(finding, "title", field_text_or(finding, "kind", "finding"));
    const char *format = field_text(finding, "format");
    if (!format)
        return job_format(job, "%.200s", title);
    return job_format(job, "%.200s (%.20s) %s", title, format,
                      field_equals(finding, "role", "seen") ? "seen" : value_verb(finding));
}

SourceLine place_source(const json_t *object)
{
    const char *file = field_text_or(object, "file", NULL);
    uint64_t line = field_count(object, "line");
    return (SourceLine){file, file && line <= INT32_MAX ? (unsigned)line : 0};
}

static void add_step(Trail *trail, TrailStep step)
{
    if (trail->count < MOST_STEPS)
        trail->steps[trail->count++] = step;
    else
        trail->left_out++;
}

static TrailStep birth_step(Job *job, const Causes *causes, size_t index, unsigned depth)
{
    const json_t *finding = json_array_get(causes->findings, index);
    return (TrailStep){STEP_BIRTH,
                       job_format(job, "%s%s", finding_title(job, finding),
                                  field_is_true(finding, "inferred") ? " (inferred)" : ""),
                       operation_text(job, finding, NULL),
                       finding,
                       doubt_of(json_object_get(finding, "cause")),
                       depth,
                       index + 1};
}

static TrailStep fate_step(Job *job, const json_t *fate, unsigned depth)
{
    StepKind kind = field_equals(fate, "fate", "killed") ? STEP_KILL : STEP_ESCAPE;
    return (TrailStep){kind, fate_text(job, fate), field_text(fate, "operation"),
                       fate, doubt_of(fate),       depth};
}

/* The finding's causes from the first on, then its own birth. */
static void add_births(Job *job, const Causes *causes, size_t index, Trail *trail)
{
    size_t chain[MOST_CAUSES + 1] = {index}, length = 1;
    for (size_t cause; length < COUNT(chain) &&
                       (cause = finding_led_by(causes->findings, chain[length - 1])) &&
                       cause - 1 != index;)
        chain[length++] = cause - 1;
    const json_t *from =
        json_object_get(json_array_get(causes->findings, chain[length - 1]), "came_from");
    if (json_is_object(from))
        add_step(trail, (TrailStep){STEP_SOURCE, "not computed here",
                                    field_text_or(from, "text", field_text(from, "what")), from,
                                    doubt_of(from)});
    while (length--)
        add_step(trail, birth_step(job, causes, chain[length], (unsigned)trail->count));
    trail->own = trail->count - 1;
    trail->steps[trail->own].finding = 0;
}

static uint64_t time_of(const TrailStep *step)
{
    if (field_equals(step->place, "fate", "crash"))
        return UINT64_MAX;
    /* A copy to the host has no kernel, and follows its launch. */
    return 2 * field_count(step->place, "launch") + !field_text(step->place, "kernel");
}

static void sort_by_time(TrailStep *steps, size_t count)
{
    for (size_t i = 1; i < count; i++) { /* qsort() is not stable */
        TrailStep step = steps[i];
        size_t at = i;
        for (; at && time_of(&steps[at - 1]) > time_of(&step); at--)
            steps[at] = steps[at - 1];
        steps[at] = step;
    }
}

static bool has_fate(const json_t *finding, const json_t *fate)
{
    FIELD_EACH (other, finding, "fates") {
        if (other_index < MOST_STEPS &&
            field_equals(other, "fate", field_text_or(fate, "fate", "")) &&
            field_equals(other, "kernel", field_text_or(fate, "kernel", "")) &&
            field_count(other, "line") == field_count(fate, "line"))
            return true;
    }
    return false;
}

/* An Inf inherits the fates of its NaN, and they are told under that. */
static void hand_down_fates(TrailStep *steps, size_t count)
{
    const json_t *effect = NULL;
    for (TrailStep *step = steps; step < steps + count; step++) {
        if (step->kind == STEP_BIRTH)
            effect = step->place;
        else if (has_fate(effect, step->place))
            step->depth++;
        else
            effect = NULL;
    }
}

static void follow_value(Job *job, const Causes *causes, size_t index, Trail *trail)
{
    add_births(job, causes, index, trail);
    unsigned depth = (unsigned)trail->count, effects = 0;
    for (size_t effect = causes->first_effect[index]; effect;
         effect = causes->next_effect[effect - 1]) {
        if (effects++ < MOST_EFFECTS)
            add_step(trail, birth_step(job, causes, effect - 1, depth));
        else
            trail->left_out++;
    }
    FIELD_EACH (fate, json_array_get(causes->findings, index), "fates")
        add_step(trail, fate_step(job, fate, depth));
    sort_by_time(trail->steps + depth, trail->count - depth);
    hand_down_fates(trail->steps + depth, trail->count - depth);
}

const Trail *trail_of(Job *job, const Causes *causes, size_t index)
{
    const json_t *finding = json_array_get(causes->findings, index);
    Trail *trail = NEW(job, Trail, 1);
    trail->follows_value = field_text(finding, "format") != NULL;
    if (trail->follows_value) {
        follow_value(job, causes, index, trail);
        return trail;
    }
    add_births(job, causes, index, trail); /* a fault may have a cause */
    TrailStep *own = &trail->steps[trail->own];
    own->kind = STEP_PLACE;
    own->title = field_text_or(finding, "role", own->title);
    own->detail = field_text(finding, "operation");
    FIELD_EACH (place, finding, "related")
        add_step(trail, (TrailStep){STEP_PLACE, field_text_or(place, "role", "related"),
                                    field_text(place, "text"), place, .depth = own->depth + 1});
    return trail;
}
