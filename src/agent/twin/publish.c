#include "agent/twin/publish.h"

#include "agent/session.h"
#include "cubin/line_image.h"

/* The one call of `callee` in the kernel; section 0 if there are none or several. */
static CodePlace only_call(const Kernel *kernel, const KernelPart *callee)
{
    CodePlace found = {0};
    unsigned calls = 0;
    VEC_EACH (part, &kernel->parts) {
        VEC_EACH (call, &part->listing.far_calls) {
            if (callee && call->name == callee->listing.name && !calls++)
                found = (CodePlace){part->section, call->offset};
        }
    }
    return calls == 1 ? found : (CodePlace){0};
}

static EntryId publish_lines(Job *job, const Kernel *kernel)
{
    Bytes table = kernel_line_image(job, kernel);
    if (!table.size)
        return 0;
    LinesEntry *entry = session_append(job, sizeof *entry + table.size);
    entry->size = table.size;
    memcpy(entry->image, table.data, table.size);
    log_publish(&entry->entry, ENTRY_LINES);
    return session_id(entry);
}

EntryId publish_sites(Job *job, const Twin *twin, const Kernel *kernel, const Rewritten *rewritten,
                      CUdeviceptr state)
{
    Buffer for_report = {0};
    for (size_t p = 0; p < kernel->parts.count; p++) {
        Bytes bytes = rewritten->parts[p].selection.for_report;
        buffer_append(job, &for_report, bytes.data, bytes.size);
    }
    SitesEntry *entry = session_append(job, sizeof *entry + for_report.count +
                                                rewritten->site_count * sizeof(SiteRecord));
    entry->report_size = for_report.count;
    if (for_report.count)
        memcpy(entry->sites + rewritten->site_count, for_report.items, for_report.count);
    entry->state = state;
    entry->context = session_id(twin->context->entry);
    entry->kernel = session_id(twin->entry);
    entry->lines = publish_lines(job, kernel);
    entry->sm = kernel->cubin->sm;
    for (size_t p = 0; p < kernel->parts.count; p++) {
        const KernelPart *part = &kernel->parts.items[p];
        SiteRecord record = {.place.section = part->section, .callers[0] = only_call(kernel, part)};
        for (size_t i = 1; i < SITE_CALLERS; i++)
            record.callers[i] =
                only_call(kernel, kernel_part(kernel, record.callers[i - 1].section));
        VEC_EACH (site, &rewritten->parts[p].selection.sites) {
            record.place.offset = site->blamed * INSN_SIZE;
            record.tag = site->tag;
            memcpy(record.instruction, part->listing.text.data + record.place.offset, INSN_SIZE);
            entry->sites[entry->count++] = record;
        }
    }
    log_publish(&entry->entry, ENTRY_SITES);
    atomic_compare_exchange_strong(&twin->entry->sites, &(EntryId){0}, session_id(entry));
    return session_id(entry);
}
