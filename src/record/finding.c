#include "record/finding.h"

#include "record/stack.h"

#include <unistd.h>

static EntryId publish_text(LogHeader *log, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    TextEntry *entry = text ? (TextEntry *)log_append(log, sizeof *entry + size) : NULL;
    if (entry) {
        memcpy(entry->text, text, size);
        log_publish(&entry->entry, ENTRY_TEXT);
    }
    return log_id(log, entry);
}

/* Not for ever, since the launcher may be gone. */
static void await_judgement(const FindingEntry *entry)
{
    enum {
        POLL_MICROSECONDS = 1000,
        POLLS = 10000
    };
    for (unsigned polls = 0; polls < POLLS && !entry->is_judged; polls++)
        usleep(POLL_MICROSECONDS);
}

void finding_repeat(FindingEntry *entry, const LaunchMark *launch, uint64_t count)
{
    entry->count += count;
    if (!launch->place.is_ignored && launch->number > entry->last_launch)
        entry->last_launch = launch->number;
}

FindingEntry *finding_publish(const LaunchMark *launch, const Draft *draft)
{
    LogHeader *log = launch->log;
    size_t parts = draft->places.count + draft->details.count;
    FindingEntry *entry =
        (FindingEntry *)log_append(log, sizeof *entry + parts * sizeof *entry->parts);
    if (!entry)
        return NULL;
    finding_repeat(entry, launch, 1);
    entry->kind = publish_text(log, draft->kind);
    entry->title = publish_text(log, draft->title);
    entry->kernel = log_id(log, launch->kernel);
    entry->severity = draft->severity;
    entry->pools_places = draft->pools_places;
    entry->is_provisional = draft->is_provisional;
    entry->ends_program = draft->ends_program;
    entry->pid = (uint32_t)getpid();
    entry->launch = launch->number;
    entry->replay = launch->replay;
    entry->place = launch->place;
    memcpy(entry->thread, draft->thread, sizeof entry->thread);
    memcpy(entry->block, draft->block, sizeof entry->block);
    entry->place_count = (uint32_t)draft->places.count;
    entry->detail_count = (uint32_t)draft->details.count;
    union FindingPart *part = entry->parts;
    VEC_EACH (place, &draft->places) {
        LaunchMark own = place->launch ? *place->launch : (LaunchMark){0};
        *part++ = (union FindingPart){.place = {place->code, publish_text(log, place->role),
                                                publish_text(log, place->text),
                                                log_id(log, own.kernel), own.place}};
    }
    VEC_EACH (detail, &draft->details)
        *part++ = (union FindingPart){.detail = {publish_text(log, detail->name),
                                                 publish_text(log, detail->value),
                                                 publish_text(log, detail->text)}};
    log_publish(&entry->entry, ENTRY_FINDING);
    if (draft->ends_program ||
        (draft->severity == SEVERITY_ERROR && log->settings.exit_on_first_error))
        await_judgement(entry);
    return entry;
}

static void publish_remark(LogHeader *log, const char *text, bool is_refusal)
{
    RemarkEntry *entry = (RemarkEntry *)log_append(log, sizeof *entry);
    if (entry) {
        entry->text = publish_text(log, text);
        entry->is_refusal = is_refusal;
        log_publish(&entry->entry, ENTRY_REMARK);
    }
}

void log_publish_remark(LogHeader *log, const char *text)
{
    publish_remark(log, text, false);
}

void log_publish_refusal(LogHeader *log, const char *text)
{
    publish_remark(log, text, true);
}

void process_note_unchecked(LogHeader *log, const KernelEntry *kernel)
{
    ProcessEntry *process = (ProcessEntry *)((uint8_t *)log + (size_t)kernel->process * LOG_UNIT);
    process->last_unchecked = log_id(log, kernel);
    process->unchecked_launches++;
}

void kernel_count_unchecked(LogHeader *log, KernelEntry *kernel, const Failure *failure)
{
    if (!kernel->unchecked_launches++ && !kernel->failure.reason)
        kernel->failure = *failure;
    process_note_unchecked(log, kernel);
}

void launch_count_unfinished(const LaunchMark *launch, const Failure *failure)
{
    KernelEntry *kernel = launch->kernel;
    if (!kernel || launch->state == LAUNCH_UNCHECKED)
        return;
    /* A tool that judges the launch later will count it, but knows less of the cause. */
    if (launch->is_judged_later && !launch->is_observed) {
        if (!kernel->failure.reason)
            kernel->failure = *failure;
        return;
    }
    kernel_count_unchecked(launch->log, kernel, failure);
    if (launch->is_observed)
        kernel->observed_launches++;
    else if (launch->state == LAUNCH_CHECKED)
        kernel->checked_launches--;
    else
        kernel->skipped_launches--;
}

EntryId log_publish_lines(LogHeader *log, Bytes image)
{
    LinesEntry *entry =
        image.size ? (LinesEntry *)log_append(log, sizeof *entry + image.size) : NULL;
    if (entry) {
        entry->size = image.size;
        memcpy(entry->image, image.data, image.size);
        log_publish(&entry->entry, ENTRY_LINES);
    }
    return log_id(log, entry);
}
