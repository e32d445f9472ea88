#include "report/collect/published.h"

#include "report/collect/source/stack_entries.h"

enum {
    MOST_PARTS = 1024
};

static const char *text_of(const Reading *reading, EntryId id)
{
    return read_text(reading->job, reading->log, id);
}

/* A reference is read as a kernel with one site. */
static Related read_place(const Reading *reading, const union FindingPart *part)
{
    const CodeReference *reference = &part->place.code;
    SiteRecord site = {reference->place};
    memcpy(site.callers, reference->callers, sizeof site.callers);
    memcpy(site.instruction, reference->instruction, sizeof site.instruction);
    Code code = {.arch = arch_find(reference->sm),
                 .sites = &site,
                 .site_count = 1,
                 .lines = reference->lines,
                 .sources = &(SourceLine){0},
                 .has_source = &(bool){false}};
    Related place = {text_of(reading, part->place.role),
                     text_of(reading, part->place.text),
                     code_source(reading->job, reading->log, &code, 0),
                     site.place.offset,
                     code.arch ? code_instruction_text(reading->job, &code, 0) : NULL,
                     code_sass(reading->job, reading->log, &code, 0),
                     code_stack(reading->job, reading->log, &code, 0)};
    code_close(&code);
    return place;
}

static Related read_related(const Reading *reading, const union FindingPart *part)
{
    Related place = read_place(reading, part);
    if (part->place.call.stack)
        place.source =
            stacks_describe(reading->stacks, part->place.call,
                            kernel_symbol(reading->job, reading->log, part->place.kernel),
                            place.source)
                .source;
    return place;
}

bool published_finding(const Reading *reading, EntryId id, Finding *finding)
{
    Job *job = reading->job;
    size_t size;
    const FindingEntry *entry = log_entry(reading->log, id, ENTRY_FINDING, sizeof *entry, &size);
    if (!entry)
        return false;
    FindingEntry head;
    memcpy(&head, entry, sizeof head);
    uint64_t parts = (uint64_t)head.place_count + head.detail_count;
    const char *kind = text_of(reading, head.kind), *title = text_of(reading, head.title);
    const char *symbol = kernel_symbol(job, reading->log, head.kernel);
    if (!kind || head.severity > SEVERITY_NOTE ||
        parts > MIN((size - sizeof head) / sizeof *head.parts, MOST_PARTS))
        return false;
    *finding = (Finding){kind,
                         title ? title : kind,
                         .severity = head.severity,
                         .kernel = symbol ? demangle(job, symbol) : "",
                         .symbol = symbol,
                         .pid = head.pid,
                         .launch = head.launch,
                         .replay = head.replay,
                         .count = head.count,
                         .count_is_exact = true,
                         .pools_places = head.pools_places,
                         .is_provisional = head.is_provisional};
    memcpy(finding->thread, head.thread, sizeof head.thread);
    memcpy(finding->block, head.block, sizeof head.block);
    for (uint64_t i = 0; i < parts; i++) {
        union FindingPart part = entry->parts[i];
        if (i >= head.place_count)
            *VEC_ADD(job, &finding->details) =
                (Detail){text_of(reading, part.detail.name), text_of(reading, part.detail.value),
                         text_of(reading, part.detail.text)};
        else if (i)
            *VEC_ADD(job, &finding->related) = read_related(reading, &part);
        else
            finding_take_place(finding, read_place(reading, &part));
    }
    finding->call =
        stacks_describe(reading->stacks, head.place, symbol ? symbol : "", finding->source);
    finding->source = finding->call.source;
    return true;
}

void published_remark(const Reading *reading, EntryId id)
{
    const RemarkEntry *entry =
        log_entry(reading->log, id, ENTRY_REMARK, sizeof *entry, &(size_t){0});
    const char *text = entry ? text_of(reading, entry->text) : NULL;
    if (entry && entry->is_refusal)
        reading->report->lapses |= LAPSE_UNSUPPORTED_CALLS;
    VEC_EACH (known, &reading->report->remarks) {
        if (text && !strcmp(*known, text))
            return;
    }
    if (text)
        *VEC_ADD(reading->job, &reading->report->remarks) = text;
}
