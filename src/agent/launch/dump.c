#include "agent/launch/dump.h"

#include "agent/ranges.h"
#include "agent/session.h"
#include "base/demangle.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define DUMP_LIMIT (1ULL << 30)
enum {
    NPY_HEADER_SIZE = 128,
    STAGE_SIZE = 8 << 20
};

typedef struct {
    Context *context;
    const LaunchRecord *launch;
    uint64_t first_launch;
    const Snapshot *before;
    const char *folder;
    uint8_t *stage;
    FILE *index, *array;
    int error;
} Dump;

static void require(Job *job, Dump *dump, bool worked)
{
    if (worked)
        return;
    dump->error = errno;
    fail(job, REASON_INTERNAL, "a file could not be written");
}

/* For its owner alone, since it holds the program's weights and data. */
static FILE *create(Job *job, Dump *dump, const char *name)
{
    int descriptor = open(job_format(job, "%s/%s", dump->folder, name),
                          O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    require(job, dump, descriptor >= 0);
    FILE *file = fdopen(descriptor, "wb");
    if (!file)
        close(descriptor);
    require(job, dump, file);
    return file;
}

static void finish(Job *job, Dump *dump, FILE **file)
{
    bool written = !ferror(*file);
    written &= !fclose(*file);
    *file = NULL;
    require(job, dump, written);
}

/* Version 1.0 of NumPy's format, for an array of bytes: the driver knows no types. */
static void start_array(Job *job, Dump *dump, const char *name, uint64_t size)
{
    static const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEADER_SIZE - 10, 0};
    const char *layout =
        job_format(job, "{'descr': '|u1', 'fortran_order': False, 'shape': (%" PRIu64 ",)}", size);
    dump->array = create(job, dump, name);
    fwrite(start, 1, sizeof start, dump->array);
    fprintf(dump->array, "%-*s\n", (int)(NPY_HEADER_SIZE - sizeof start - 1), layout);
}

/* Gives the file's name as JSON, or null if the device does not give the data. */
static const char *save_memory(Job *job, Dump *dump, const char *name, CUdeviceptr from,
                               uint64_t size)
{
    if (!size)
        return "null";
    CUstream stream = dump->context->stream;
    bool copied = true;
    start_array(job, dump, name, size);
    for (uint64_t done = 0; copied && done < size; done += STAGE_SIZE) {
        size_t part = MIN(size - done, STAGE_SIZE);
        copied = !driver.cuMemcpyDtoHAsync(dump->stage, from + done, part, stream) &&
                 !driver.cuStreamSynchronize(stream);
        require(job, dump, fwrite(dump->stage, 1, part, dump->array) == part);
    }
    finish(job, dump, &dump->array);
    if (!copied)
        unlink(job_format(job, "%s/%s", dump->folder, name));
    return copied ? job_format(job, "\"%s\"", name) : "null";
}

static void save_buffers(Job *job, Dump *dump, const Pieces *pieces)
{
    fputs("  \"buffers\": [", dump->index);
    for (size_t i = 0; i < pieces->count; i++) {
        const Piece *piece = &pieces->items[i];
        uint64_t kept = piece->size;
        CUdeviceptr copy = snapshot_find(dump->before, piece->start, &kept);
        const char *before =
            save_memory(job, dump, job_format(job, "%zu-before.npy", i), copy, kept);
        const char *after =
            save_memory(job, dump, job_format(job, "%zu-after.npy", i), piece->start, piece->size);
        fprintf(dump->index,
                "%s\n    {\"address\": %" PRIu64 ", \"size\": %" PRIu64
                ", \"cut\": %s, \"before\": %s, \"after\": %s}",
                i ? "," : "", piece->start, piece->size, piece->is_cut ? "true" : "false", before,
                after);
    }
    fputs("\n  ]\n", dump->index);
}

static void write_text(FILE *index, const char *key, const char *text)
{
    fprintf(index, "  \"%s\": \"", key);
    for (; *text; text++)
        fputc(*text < ' ' || *text > '~' || *text == '"' || *text == '\\' ? '?' : *text, index);
    fputs("\",\n", index);
}

static void write_launch(const Dump *dump)
{
    const LaunchRecord *launch = dump->launch;
    const char *symbol = launch->facts->entry->name;
    char *plain = demangle_symbol(symbol);
    write_text(dump->index, "kernel", plain ? plain : symbol);
    write_text(dump->index, "symbol", symbol);
    free(plain);
    fprintf(dump->index, "  \"launch\": %" PRIu64 ",\n  \"first_launch\": %" PRIu64 ",\n",
            launch->number, dump->first_launch);
    fprintf(dump->index, launch->replay ? "  \"replay\": %" PRIu64 ",\n" : "  \"replay\": null,\n",
            launch->replay);
    fprintf(dump->index, "  \"grid\": [%u, %u, %u],\n  \"block\": [%u, %u, %u],\n", launch->grid[0],
            launch->grid[1], launch->grid[2], launch->block[0], launch->block[1], launch->block[2]);
    fprintf(dump->index, "  \"shared_size\": %u,\n", launch->shared_size);
}

static void write_pointers(const Dump *dump, Parameter parameter, const Pieces *pieces)
{
    const char *separator = "";
    for (uint64_t at = align_up(parameter.offset, sizeof at);
         at + sizeof at <= parameter.offset + parameter.size; at += sizeof at) {
        uint64_t word = load_le(dump->launch->parameters.data + at, sizeof word);
        VEC_EACH (piece, pieces) {
            if (word - piece->start >= piece->size)
                continue;
            fprintf(dump->index,
                    "%s{\"at\": %" PRIu64 ", \"buffer\": %td, \"offset\": %" PRIu64 "}", separator,
                    at, piece - pieces->items, word - piece->start);
            separator = ", ";
        }
    }
}

static void save_parameters(Job *job, Dump *dump, const Pieces *pieces)
{
    const KernelFacts *facts = dump->launch->facts;
    Bytes packed = dump->launch->parameters;
    start_array(job, dump, "parameters.npy", packed.size);
    if (packed.size)
        fwrite(packed.data, 1, packed.size, dump->array);
    finish(job, dump, &dump->array);
    fputs("  \"parameters\": [", dump->index);
    for (uint32_t i = 0; i < facts->parameter_count; i++) {
        Parameter parameter = facts->parameters[i];
        fprintf(dump->index, "%s\n    {\"offset\": %u, \"size\": %u, \"pointers\": [", i ? "," : "",
                parameter.offset, parameter.size);
        write_pointers(dump, parameter, pieces);
        fputs("]}", dump->index);
    }
    fputs("\n  ],\n", dump->index);
}

static void save(Job *job, void *argument)
{
    Dump *dump = argument;
    const Settings *settings = session_settings();
    const ProcessEntry *process = session_process();
    dump->folder = dump_path(job, settings->dump_folder,
                             process->rank.starter ? process->rank : settings->rank, process->pid,
                             dump->launch->number);
    dump->stage = job_alloc(job, STAGE_SIZE, 1);
    Pieces pieces = pieces_of(job, dump->launch, 1, DUMP_LIMIT);
    /* Process ids repeat, as in containers, and an older dump must not mix with this one. */
    require(job, dump, !mkdir(dump->folder, 0700));
    dump->index = create(job, dump, "index.json");
    fputs("{\n", dump->index);
    write_launch(dump);
    save_parameters(job, dump, &pieces);
    save_buffers(job, dump, &pieces);
    fputs("}\n", dump->index);
    finish(job, dump, &dump->index);
}

void dump_launch(Context *context, const LaunchRecord *launch, uint64_t first_launch,
                 const Snapshot *before)
{
    Outcome *outcome = &session_process()->outcome;
    outcome->dump_error = ECANCELED; /* should the process end meanwhile */
    outcome->dumped_launch = launch->number;
    Job job = {0};
    Dump dump = {context, launch, first_launch, before, .error = ENOMEM};
    Visit visit = context_enter(context);
    outcome->dump_error = job_try(&job, save, &dump) ? 0 : dump.error;
    context_leave(&visit);
    if (dump.array)
        fclose(dump.array);
    if (dump.index)
        fclose(dump.index);
    job_release(&job);
}
