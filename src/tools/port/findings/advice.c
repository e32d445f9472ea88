#include "tools/port/findings/advice.h"

#include <fnmatch.h>

typedef enum {
    DIALECT_CUDA,
    DIALECT_OPENACC,
    DIALECT_OPENMP,
    DIALECT_COUNT
} Dialect;

/* An @ stands for what starts a directive. */
/* clang-format off */
static const char *const remedies[REMEDY_COUNT][DIALECT_COUNT] = {
    [REMEDY_KEEP_INPUT] = {
        "copy it once, before the loop; if kernels overwrite it, restore it from a second device buffer",
        "put a data region around the outer loop: `@acc data copyin(...)`",
        "put a data region around the outer loop: `@omp target data map(to: ...)`"},
    [REMEDY_KEEP_BETWEEN] = {
        "leave it in device memory between the kernels, and copy it back after the last",
        "put a data region around these loops: `@acc data copy(...)`, with `update self` where the host reads it",
        "put a data region around these loops: `@omp target data map(tofrom: ...)`, with `target update from` where the host reads it"},
    [REMEDY_ONE_WAY] = {
        "the host has these values already, so drop the copy back",
        "name the array in `copyin`, not `copy`, best in a data region: `@acc data copyin(...)`",
        "map the array `to`, not `tofrom`, best in a data region: `@omp target data map(to: ...)`"},
    [REMEDY_FETCH_ONCE] = {
        "copy it back once, after the loop",
        "put a data region around the outer loop: `@acc data copyout(...)`",
        "put a data region around the outer loop: `@omp target data map(from: ...)`"},
    [REMEDY_INTERCHANGE] = {
        "interchange the indices so that threadIdx.x runs along the one that is contiguous, or store one array for each member",
        "interchange the loops so that the `vector` loop runs along the contiguous index, or `collapse` them with that one innermost",
        "interchange the loops so that the `simd` loop runs along the contiguous index, or `collapse` them with that one innermost"},
    [REMEDY_ORDER_INDICES] = {
        "order the data or the indices so that neighbouring threads use neighbouring elements",
        "order the data or the indices so that neighbouring iterations of the `vector` loop use neighbouring elements",
        "order the data or the indices so that neighbouring iterations of the `simd` loop use neighbouring elements"},
    [REMEDY_MORE_THREADS] = {
        "launch more blocks, with a thread for each element and not a loop, or batch small launches",
        "`collapse` the nested loops, drop or raise `num_gangs`, and use `@acc parallel loop` where `kernels` runs in sequence",
        "use `@omp target teams distribute`, `collapse` the nested loops, and drop or raise `num_teams`"},
    [REMEDY_BLOCK_SIZE] = {
        "use blocks of 128 or 256 threads",
        "add `vector_length(128)` to the `gang vector` loop, and `collapse` short loops into it",
        "drop or raise `thread_limit` and `num_threads`"},
    [REMEDY_SIMD] = {[DIALECT_OPENMP] = "add `simd` to the loop's directive; if it is there with `collapse`, give the innermost loop a `simd` of its own"},
    [REMEDY_OFFLOAD] = {
        [DIALECT_OPENACC] = "build with offloading (GCC: -foffload=nvptx-none), and run with ACC_DEVICE_TYPE=nvidia to learn why the device is refused",
        [DIALECT_OPENMP] = "build with offloading (GCC: -foffload=nvptx-none), and run with OMP_TARGET_OFFLOAD=mandatory to learn why the device is refused"},
};
/* clang-format on */

static bool is_like(const char *text, const char *pattern)
{
    return text && !fnmatch(pattern, text, FNM_EXTMATCH);
}

/* A program may mix models, so the runtime's entry point comes first. A tail call can hide it. */
static Dialect dialect_of(const Ported *from, const HostCall *call, Remedy remedy)
{
    if (is_like(call->callee.function, "@(GOACC|acc)_*"))
        return DIALECT_OPENACC;
    if (is_like(call->callee.function, "@(GOMP|omp|__tgt)_*") || remedy == REMEDY_SIMD)
        return DIALECT_OPENMP;
    if (remedy != REMEDY_OFFLOAD && !is_like(call->callee.object, "*/lib@(gomp|omptarget)*"))
        return DIALECT_CUDA;
    return from->directives & DIRECTIVES_OPENACC ? DIALECT_OPENACC : DIALECT_OPENMP;
}

static const char *spelled(Job *job, const char *remedy, const HostCall *call)
{
    const char *mark = strchr(remedy, '@');
    if (!mark)
        return remedy;
    bool is_fortran = is_like(call->source.file, "*.[fF]?(or|OR|[0-9][0-9])");
    VEC_EACH (frame, &call->stack)
        is_fortran |=
            !call->source.file && is_like(frame->function, "@(MAIN__|*_MOD_*|*[a-z0-9]_)");
    return job_format(job, "%.*s%s%s", (int)(mark - remedy), remedy, is_fortran ? "!$" : "#pragma ",
                      mark + 1);
}

Finding *finding_with_remedy(const Ported *from, const char *kind, const char *title, HostCall call,
                             Remedy remedy)
{
    static const char *const names[DIALECT_COUNT] = {"cuda", "openacc", "openmp"};
    Job *job = from->reading->job;
    Dialect dialect = dialect_of(from, &call, remedy);
    const char *text = spelled(job, remedies[remedy][dialect], &call);
    Finding *finding = VEC_ADD(job, &from->reading->report->findings);
    *finding = (Finding){kind,
                         title,
                         .severity = SEVERITY_WARNING,
                         .kernel = "",
                         .pid = from->pid,
                         .source = call.source,
                         .call = call,
                         .count = 1,
                         .count_is_exact = true,
                         .pools_places = true};
    *VEC_ADD(job, &finding->details) = (Detail){"dialect", names[dialect]};
    *VEC_ADD(job, &finding->details) =
        (Detail){"remedy", text, job_format(job, "remedy: %s", text)};
    return finding;
}

void explain_cost(Finding *finding, const char *text)
{
    if (finding->details.count)
        finding->details.items[0].text = text;
}

double kernel_seconds(const Reading *reading, EntryId kernel)
{
    const KernelEntry *entry =
        log_entry(reading->log, kernel, ENTRY_KERNEL, sizeof *entry, &(size_t){0});
    return entry && entry->own[OWN_TRAITS] < UNTIMED_LAUNCH
               ? (double)entry->own[OWN_NANOSECONDS] / 1e9
               : 0;
}
