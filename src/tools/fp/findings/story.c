#include "tools/fp/findings/story.h"

#include "tools/fp/findings/screened.h"
#include "tools/fp/findings/strands.h"

void story_learn(const Reading *reading, KnownKernel *kernel, const Event *event)
{
    FpOperation operation = site_tag(kernel->code, event->site).operation;
    uint32_t stops =
        fp_any_operand(CLASS_INF, CLASS_FINITE) | fp_any_operand(CLASS_NAN, CLASS_FINITE);
    kernel->paths->outcomes[event->site] |= event->outcomes;
    if (operation == FP_WITNESS)
        kernel->witnessed |= event->outcomes;
    if (event->outcomes & stops && operation < FP_WITNESS && !kernel->examples[event->site])
        kernel->examples[event->site] = job_copy(reading->scratch, event, sizeof *event);
}

void story_tell(History *history, LaunchLog *launch)
{
    Launch *noted = memory_launch(history->memory, launch->number);
    Story s = {.history = history,
               .launch = launch,
               .kernel = launch->kernel,
               .place = noted ? noted->place : (HostPlace){0}};
    if (history->reading->settings->screen) {
        screened_tell(&s, noted);
        job_release(&s.job);
        return;
    }
    VEC_EACH (sighting, &launch->sightings)
        story_learn(history->reading, s.kernel, &sighting->event);
    starts_follow(&s);
    endings_tell(&s);
    job_release(&s.job);
    VEC_EACH (sighting, &launch->sightings) {
        if (!fp_is_boundary(tag_of(&s, sighting).operation))
            continue;
        s.kernel->paths->outcomes[sighting->event.site] = 0;
        if (noted)
            noted->saw_value = true;
    }
}

void story_tell_copy(History *history, const Note *note)
{
    for (FpClass class = CLASS_INF; class <= CLASS_NAN; ++class) {
        Origins origins = memory_trace_copy(history->memory, note, class);
        endings_give(history, &origins,
                     (Ending){FATE_HOST, .severity = SEVERITY_ERROR, .launch = note->launch,
                              .place = note->place},
                     class);
    }
}
