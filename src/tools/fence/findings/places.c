#include "tools/fence/findings/places.h"

#include "report/collect/code.h"

#include <stdlib.h>

static int by_mark(const void *a, const void *b)
{
    FenceMark left = ((const FencedAccess *)a)->mark, right = ((const FencedAccess *)b)->mark;
    return (left > right) - (left < right);
}

static size_t find_place(const FencePlaces *places, SourceLine source)
{
    size_t index = source.file ? 0 : places->places.count;
    for (; index < places->places.count; index++) {
        SourceLine known = places->places.items[index].source;
        if (known.line == source.line && known.file && !strcmp(known.file, source.file))
            break;
    }
    return index;
}

static void add_code(Job *job, Job *scratch, FencePlaces *places, const LogHeader *log, Code *code)
{
    size_t known = places->accesses.count;
    for (uint32_t site = 0; site < code->site_count; site++) {
        FencedAccess access = {mark_with(code->sites[site].tag, FENCE_NONE)};
        if (!mark_scope(code->sites[site].tag) ||
            (known && bsearch(&access, places->accesses.items, known, sizeof access, by_mark)))
            continue;
        SourceLine source = code_source(scratch, log, code, site);
        access.place = find_place(places, source);
        if (access.place == places->places.count)
            *VEC_ADD(job, &places->places) =
                (FencePlace){{source.file ? job_format(job, "%s", source.file) : NULL, source.line},
                             job_format(job, "%s", code->name),
                             code_instruction_text(job, code, site),
                             code->sites[site].place.offset,
                             code_sass(job, log, code, site),
                             job_format(job, "%s", code->symbol),
                             code_stack(job, log, code, site)};
        places->places.items[access.place].accesses++;
        *VEC_ADD(job, &places->accesses) = access;
    }
    if (places->accesses.count > known)
        qsort(places->accesses.items, places->accesses.count, sizeof(FencedAccess), by_mark);
}

/* A small image's kernels are all rewritten, launched or not. */
static bool was_launched(const LogHeader *log, EntryId sites_id)
{
    const SitesEntry *sites = log_entry(log, sites_id, ENTRY_SITES, sizeof *sites, &(size_t){0});
    const KernelEntry *kernel =
        sites ? log_entry(log, sites->kernel, ENTRY_KERNEL, sizeof *kernel, &(size_t){0}) : NULL;
    return kernel && kernel->checked_launches;
}

void places_take(Job *job, Job *scratch, FencePlaces *places, const LogHeader *log, EntryId id)
{
    Code *code = was_launched(log, id) ? code_open(scratch, log, id) : NULL;
    if (!code)
        return;
    add_code(job, scratch, places, log, code);
    code_close(code);
}

static void add_mark(FenceMark *marks, size_t *count, FenceMark mark)
{
    if (*count < MAX_FENCE_MARKS)
        marks[*count] = mark;
    ++*count;
}

/* A stretch of fences ends with its section, so that code that was never seen gets none. */
size_t places_marks(const FencePlaces *places, const FenceScope *scopes, FenceMark *marks)
{
    const FencedAccess *accesses = places->accesses.items;
    FenceScope current = FENCE_NONE;
    size_t count = 0;
    for (size_t i = 0; i < places->accesses.count; i++) {
        FenceMark mark = accesses[i].mark;
        if (scopes[accesses[i].place] != current)
            add_mark(marks, &count, mark_with(mark, current = scopes[accesses[i].place]));
        bool is_last = i + 1 == places->accesses.count ||
                       accesses[i + 1].mark / MARKS_PER_SECTION != mark / MARKS_PER_SECTION;
        if (is_last && current)
            add_mark(marks, &count, mark_with(mark + MARK_SCOPES, current = FENCE_NONE));
    }
    return count;
}

size_t places_fences(const FencePlaces *places, const FenceScope *scopes)
{
    size_t count = 0;
    for (size_t i = 0; i < places->places.count; i++)
        count += scopes[i] ? places->places.items[i].accesses : 0;
    return count;
}

void places_add_findings(Job *job, const FencePlaces *places, const FenceScope *scopes,
                         Report *report)
{
    static const struct {
        const char *name, *call;
    } fences[] = {[FENCE_BLOCK] = {"block", "__threadfence_block()"},
                  [FENCE_DEVICE] = {"device", "__threadfence()"},
                  [FENCE_SYSTEM] = {"system", "__threadfence_system()"}};
    for (size_t i = 0; i < places->places.count; i++) {
        const FencePlace *place = &places->places.items[i];
        if (!scopes[i])
            continue;
        Finding finding = {"race",
                           "missing fence",
                           .kernel = place->kernel,
                           .offset = place->offset,
                           .instruction = place->instruction,
                           .sass = place->sass,
                           .symbol = place->symbol,
                           .device_stack = place->device_stack,
                           .source = place->source,
                           .count = 1,
                           .count_is_exact = true,
                           .role = "fence-after"};
        finding.operation =
            job_format(job, "runs pass with %s after %s", fences[scopes[i]].call,
                       place->accesses > 1
                           ? job_format(job, "each of its %zu global accesses", place->accesses)
                           : "this access");
        *VEC_ADD(job, &finding.details) = (Detail){"scope", fences[scopes[i]].name};
        *VEC_ADD(job, &report->findings) = finding;
    }
}
