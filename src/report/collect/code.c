#include "report/collect/code.h"

#include "base/demangle.h"

const char *kernel_symbol(Job *job, const LogHeader *log, EntryId id)
{
    size_t size;
    const KernelEntry *entry = log_entry(log, id, ENTRY_KERNEL, sizeof *entry, &size);
    if (!entry)
        return NULL;
    return job_format(job, "%.*s", (int)MIN(size - offsetof(KernelEntry, name), INT32_MAX),
                      entry->name);
}

Code *code_open(Job *job, const LogHeader *log, EntryId id)
{
    size_t size;
    const SitesEntry *entry = log_entry(log, id, ENTRY_SITES, sizeof *entry, &size);
    if (!entry)
        return NULL;
    SitesEntry head;
    memcpy(&head, entry, sizeof head);
    size_t room = size - sizeof head, sites_size = (size_t)head.count * sizeof(SiteRecord);
    const char *symbol = kernel_symbol(job, log, head.kernel);
    if (!symbol || !arch_find(head.sm) || sites_size > room || head.report_size > room - sites_size)
        return NULL;
    Code *code = NEW(job, Code, 1);
    *code = (Code){id,
                   symbol,
                   demangle(job, symbol),
                   arch_find(head.sm),
                   job_copy(job, entry->sites, sites_size),
                   head.count,
                   {job_copy(job, entry->sites + head.count, head.report_size), head.report_size},
                   .lines = head.lines,
                   .sources = NEW(job, SourceLine, head.count),
                   .has_source = NEW(job, bool, head.count),
                   .kernel = head.kernel,
                   .context = head.context};
    return code;
}

void code_close(Code *code)
{
    if (code->table)
        line_table_close(code->table);
}

static const LineTable *open_lines(Job *job, const LogHeader *log, Code *code)
{
    size_t size;
    const LinesEntry *entry = log_entry(log, code->lines, ENTRY_LINES, sizeof *entry, &size);
    if (entry && !code->table) {
        uint64_t stated = entry->size;
        code->table =
            line_table_open(job, (Bytes){entry->image, MIN(stated, size - sizeof *entry)});
    }
    return code->table;
}

SourceLine code_source(Job *job, const LogHeader *log, Code *code, uint32_t site)
{
    SourceLine *source = &code->sources[site];
    const LineTable *table = code->has_source[site] ? NULL : open_lines(job, log, code);
    for (size_t i = 0; table && i <= SITE_CALLERS && !source_is_users(*source); i++) {
        CodePlace place = i ? code->sites[site].callers[i - 1] : code->sites[site].place;
        SourceLine outer = line_table_find(job, table, place.section, place.offset);
        if (outer.file)
            *source = outer;
    }
    code->has_source[site] = true;
    return *source;
}

DeviceStack code_stack(Job *job, const LogHeader *log, Code *code, uint32_t site)
{
    DeviceStack stack = {0};
    const LineTable *table = open_lines(job, log, code);
    for (size_t i = 0; table && i <= SITE_CALLERS; i++) {
        CodePlace place = i ? code->sites[site].callers[i - 1] : code->sites[site].place;
        line_table_add_frames(job, table, place.section, place.offset, &stack);
    }
    return stack;
}

const char *code_sass(Job *job, const LogHeader *log, Code *code, uint32_t site)
{
    const LineTable *table = code->arch ? open_lines(job, log, code) : NULL;
    CodePlace place = code->sites[site].place;
    return table ? line_table_sass(job, table, code->arch, place.section, place.offset) : NULL;
}

bool code_instruction(const Code *code, uint32_t site, Insn *insn)
{
    return insn_decode(code->arch, code->sites[site].instruction, code->sites[site].place.offset,
                       insn);
}

const char *code_instruction_text(Job *job, const Code *code, uint32_t site)
{
    Insn insn;
    char text[INSN_TEXT_SIZE] = "?";
    if (code_instruction(code, site, &insn)) {
        insn.control.reuse = 0;
        insn_print(code->arch, &insn, code->sites[site].place.offset, text);
    }
    return job_format(job, "%s", text);
}
