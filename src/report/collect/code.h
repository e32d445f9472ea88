/* A rewritten kernel, as the launcher knows it from the log. */
#pragma once

#include "record/record.h"
#include "report/collect/source/lines.h"
#include "sass/insn.h"

typedef struct {
    EntryId id;
    const char *symbol, *name;
    const Arch *arch;
    const SiteRecord *sites;
    uint32_t site_count;
    Bytes for_report; /* from the tool's probes */
    EntryId lines;
    LineTable *table;
    SourceLine *sources; /* by site, once looked up */
    bool *has_source;
    EntryId kernel, context;
} Code;

/* Copies what the entry says. Null if it makes no sense. */
Code *code_open(Job *job, const LogHeader *log, EntryId id);
void code_close(Code *code);

/* The symbol of the kernel whose entry is `id`, or null. */
const char *kernel_symbol(Job *job, const LogHeader *log, EntryId id);

SourceLine code_source(Job *job, const LogHeader *log, Code *code, uint32_t site);

/* The calls that lead from the kernel to the site, as far as they are known. */
DeviceStack code_stack(Job *job, const LogHeader *log, Code *code, uint32_t site);

/* The instructions around the site's, or null. */
const char *code_sass(Job *job, const LogHeader *log, Code *code, uint32_t site);

/* False if the site's instruction does not decode. */
bool code_instruction(const Code *code, uint32_t site, Insn *insn);
const char *code_instruction_text(Job *job, const Code *code, uint32_t site);
