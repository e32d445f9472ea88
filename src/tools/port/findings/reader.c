/* Sorts one process's notes. What it keeps grows with the places that launch and copy, not with how
   often they do. */
#include "base/tree.h"
#include "report/collect/source/lines.h"
#include "report/document/findings.h"
#include "tools/port/findings.h"
#include "tools/port/findings/shapes.h"
#include "tools/port/findings/strides.h"
#include "tools/port/findings/transfers.h"

typedef struct {
    EntryId id;
    PortNote first;
    SourceLine source; /* of its first access */
    VEC(Launches) faulty;
} Launched;

typedef struct {
    Ported from;
    Transfers *transfers;
    void *by_id; /* a search tree of the kernels */
    VEC(Launched *) kernels;
    uint64_t launches;
} Process;

static void *open_process(const Reading *reading, uint32_t pid)
{
    Process *process = NEW(reading->scratch, Process, 1);
    *process = (Process){{reading, pid}, transfers_open(reading->scratch)};
    return process;
}

static int by_id(const void *a, const void *b)
{
    EntryId left = *(const EntryId *)a, right = *(const EntryId *)b;
    return (left > right) - (left < right);
}

static Launched *kernel_of(Process *process, EntryId id)
{
    Job *job = process->from.reading->scratch;
    Launched *const *known = tfind(&id, &process->by_id, by_id);
    if (known)
        return *known;
    Launched *kernel = *VEC_ADD(job, &process->kernels) = NEW(job, Launched, 1);
    kernel->id = id;
    if (!tsearch(kernel, &process->by_id, by_id))
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    return kernel;
}

static void take_launch(Process *process, const PortNote *note)
{
    Launched *kernel = kernel_of(process, note->shaped);
    if (!kernel->first.launch)
        kernel->first = *note;
    unsigned faults = shape_faults(note);
    if (!faults)
        return;
    Launches *alike = NULL;
    VEC_EACH (known, &kernel->faulty) {
        if (known->faults == faults && known->first.place.stack == note->place.stack)
            alike = known;
    }
    if (!alike)
        *(alike = VEC_ADD(process->from.reading->scratch, &kernel->faulty)) = (Launches){faults};
    launches_add(alike, note);
}

static void take_note(void *argument, const Note *given)
{
    const PortNote *note = &(PortNote){*given};
    Process *process = argument;
    process->launches = MAX(process->launches, note->launch);
    if (note->kind == NOTE_SHAPE)
        take_launch(process, note);
    else if (note->kind == NOTE_DIRECTIVES)
        process->from.directives = note->directives;
    else
        transfers_take(process->from.reading->scratch, process->transfers, note);
}

static void take_state(void *argument, Code *code, Bytes state, bool is_final)
{
    Process *process = argument;
    const Reading *reading = process->from.reading;
    Launched *kernel = kernel_of(process, code->kernel);
    if (code->site_count && kernel->faulty.count)
        kernel->source = code_source(reading->job, reading->log, code, 0);
    strides_report(&process->from, code, state, is_final, &kernel->first);
}

static void close_process(void *argument, bool has_finished)
{
    Process *process = argument;
    const Ported *from = &process->from;
    Report *report = from->reading->report;
    tree_release(process->by_id);
    transfers_report(from, process->transfers);
    VEC_EACH (kernel, &process->kernels) {
        VEC_EACH (launches, &(*kernel)->faulty)
            launches_report(from, launches, (*kernel)->source);
    }
    if (from->directives && !process->launches) {
        Finding *finding = finding_with_remedy(
            from, "launch", "the program has offloading directives and never used the device",
            (HostCall){0}, REMEDY_OFFLOAD);
        finding->operation = "any region that it reached ran on the host";
        *VEC_ADD(from->reading->job, &finding->details) = (Detail){"pattern", "never-offloaded"};
    }
    bool was_checked = false;
    VEC_EACH (kernel, &process->kernels)
        was_checked |= (*kernel)->first.traits;
    if (was_checked && !has_finished && !(report->lapses & LAPSE_LOST_COUNTS)) {
        report->lapses |= LAPSE_LOST_COUNTS;
        *VEC_ADD(from->reading->job, &report->remarks) =
            "a process ended before its counts were read in full; strides may be missing";
    }
}

static void conclude(const Reading *reading)
{
    Job *job = reading->job;
    Report *report = reading->report;
    bool lacks_lines = false;
    const json_t *findings = report_join_findings(job, report);
    EACH_ITEM (finding, findings)
        lacks_lines |= !field_text(finding, "file") && !field_text(finding, "instruction") &&
                       field_length(finding, "host_stack") && !finding_is_note(finding);
    if (lacks_lines)
        *VEC_ADD(job, &report->remarks) = "for the lines of copies and launches, build with -g";
}

const Reader port_reader = {.open = open_process,
                            .take_note = take_note,
                            .take_state = take_state,
                            .close = close_process,
                            .conclude = conclude};
