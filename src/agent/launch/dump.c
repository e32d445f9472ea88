#include "agent/launch/dump.h"

#include "agent/launch/variables.h"
#include "agent/ranges.h"
#include "agent/session.h"
#include "base/demangle.h"
#include "record/saved_launch.h"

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
    Dump asked;
    uint8_t *stage;
    FILE *index, *array;
    int error;
} Writing;

static void require(Job *job, Writing *dump, bool worked)
{
    if (worked)
        return;
    dump->error = errno;
    fail(job, REASON_INTERNAL, "a file could not be written");
}

/* For its owner alone, since it holds the program's weights and data. */
static FILE *create(Job *job, Writing *dump, const char *name)
{
    int descriptor = open(job_format(job, "%s/%s", dump->asked.folder, name),
                          O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    require(job, dump, descriptor >= 0);
    FILE *file = fdopen(descriptor, "wb");
    if (!file)
        close(descriptor);
    require(job, dump, file);
    return file;
}

static void finish(Job *job, Writing *dump, FILE **file)
{
    bool written = !ferror(*file);
    written &= !fclose(*file);
    *file = NULL;
    require(job, dump, written);
}

/* Version 1.0 of NumPy's format, for an array of bytes: the driver knows no types. */
static void start_array(Job *job, Writing *dump, const char *name, uint64_t size)
{
    static const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEADER_SIZE - 10, 0};
    const char *layout =
        job_format(job, "{'descr': '|u1', 'fortran_order': False, 'shape': (%" PRIu64 ",)}", size);
    dump->array = create(job, dump, name);
    fwrite(start, 1, sizeof start, dump->array);
    fprintf(dump->array, "%-*s\n", (int)(NPY_HEADER_SIZE - sizeof start - 1), layout);
}

/* Where the bytes from `start` on lay before the launch. *size shrinks to those that lie in a row.
 */
static CUdeviceptr find_earlier(const Snapshot *before, uint64_t start, uint64_t *size)
{
    uint64_t kept = *size;
    CUdeviceptr copy = snapshot_find(before, start, &kept);
    *size = kept ? kept : *size;
    for (size_t i = 0; !kept && i < before->pieces.count; i++)
        if (before->pieces.items[i].start > start)
            *size = MIN(*size, before->pieces.items[i].start - start);
    return kept ? copy : start;
}

/* Gives the file's name as JSON, or null if the device does not give the data. */
static const char *save_memory(Job *job, Writing *dump, const char *name, Piece piece,
                               const Snapshot *before)
{
    if (!piece.size)
        return "null";
    CUstream stream = dump->asked.context->stream;
    bool copied = true;
    start_array(job, dump, name, piece.size);
    for (uint64_t done = 0, part; copied && done < piece.size; done += part) {
        part = MIN(piece.size - done, STAGE_SIZE);
        CUdeviceptr from =
            before ? find_earlier(before, piece.start + done, &part) : piece.start + done;
        copied = !driver.cuMemcpyDtoHAsync(dump->stage, from, part, stream) &&
                 !driver.cuStreamSynchronize(stream);
        require(job, dump, fwrite(dump->stage, 1, part, dump->array) == part);
    }
    finish(job, dump, &dump->array);
    if (!copied)
        unlink(job_format(job, "%s/%s", dump->asked.folder, name));
    return copied ? job_format(job, "\"%s\"", name) : "null";
}

/* With `is_steady`, memory as it is now stands for what was not copied before the launch. */
static void save_piece(Job *job, Writing *dump, const char *stem, Piece piece, bool is_steady)
{
    const Dump *asked = &dump->asked;
    Piece earlier = piece;
    if (!is_steady)
        snapshot_find(asked->before, piece.start, &earlier.size);
    const char *before =
        save_memory(job, dump, job_format(job, "%s-before.npy", stem), earlier, asked->before);
    const char *after =
        asked->still_runs
            ? "null"
            : save_memory(job, dump, job_format(job, "%s-after.npy", stem), piece, NULL);
    fprintf(dump->index,
            "\"address\": %" PRIu64 ", \"size\": %" PRIu64
            ", \"cut\": %s, \"before_size\": %" PRIu64 ", \"before\": %s, \"after\": %s}",
            piece.start, piece.size, piece.is_cut ? "true" : "false", earlier.size, before, after);
}

static void save_buffers(Job *job, Writing *dump)
{
    fputs("  \"buffers\": [", dump->index);
    for (size_t i = 0; i < dump->asked.buffers.count; i++) {
        fprintf(dump->index, "%s\n    {", i ? "," : "");
        save_piece(job, dump, job_format(job, "%zu", i), dump->asked.buffers.items[i],
                   dump->asked.rest_is_unchanged);
    }
    fputs("\n  ]\n", dump->index);
}

static void write_text(FILE *index, const char *key, const char *text)
{
    fprintf(index, "\"%s\": \"", key);
    for (; *text; text++)
        fputc(*text < ' ' || *text > '~' || *text == '"' || *text == '\\' ? '?' : *text, index);
    fputs("\", ", index);
}

static void write_launch(const Writing *dump)
{
    const LaunchRecord *launch = dump->asked.launch;
    const char *symbol = launch->facts->entry->name;
    char *plain = demangle_symbol(symbol);
    fputs("  ", dump->index);
    write_text(dump->index, "kernel", plain ? plain : symbol);
    write_text(dump->index, "symbol", symbol);
    free(plain);
    fprintf(dump->index, "\n  \"launch\": %" PRIu64 ",\n  \"first_launch\": %" PRIu64 ",\n",
            launch->number, dump->asked.first_launch);
    fprintf(dump->index, launch->replay ? "  \"replay\": %" PRIu64 ",\n" : "  \"replay\": null,\n",
            launch->replay);
    fprintf(dump->index, "  \"grid\": [%u, %u, %u],\n  \"block\": [%u, %u, %u],\n", launch->grid[0],
            launch->grid[1], launch->grid[2], launch->block[0], launch->block[1], launch->block[2]);
    fprintf(dump->index, "  \"shared_size\": %u,\n", launch->shared_size);
}

static void write_pointers(const Writing *dump, Parameter parameter, const Pieces *pieces)
{
    const char *separator = "";
    for (uint64_t at = align_up(parameter.offset, sizeof at);
         at + sizeof at <= parameter.offset + parameter.size; at += sizeof at) {
        uint64_t word = load_le(dump->asked.launch->parameters.data + at, sizeof word);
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

static void save_parameters(Job *job, Writing *dump)
{
    Bytes packed = dump->asked.launch->parameters;
    start_array(job, dump, SAVED_PARAMETERS, packed.size);
    if (packed.size)
        fwrite(packed.data, 1, packed.size, dump->array);
    finish(job, dump, &dump->array);
}

static void write_parameters(const Writing *dump)
{
    const KernelFacts *facts = dump->asked.launch->facts;
    fputs("  \"parameters\": [", dump->index);
    for (uint32_t i = 0; i < facts->parameter_count; i++) {
        Parameter parameter = facts->parameters[i];
        fprintf(dump->index, "%s\n    {\"offset\": %u, \"size\": %u, \"pointers\": [", i ? "," : "",
                parameter.offset, parameter.size);
        write_pointers(dump, parameter, &dump->asked.buffers);
        fputs("]}", dump->index);
    }
    fputs("\n  ],\n", dump->index);
}

static void write_attributes(const Writing *dump)
{
    const LaunchRecord *launch = dump->asked.launch;
    int cluster[3] = {0};
    for (unsigned i = 0; i < COUNT(cluster); i++)
        driver.cuFuncGetAttribute(&cluster[i], CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + i,
                                  launch->twin->original);
    for (unsigned i = 0; launch->config->attrs && i < launch->config->numAttrs; i++) {
        const CUlaunchAttribute *each = &launch->config->attrs[i];
        if (each->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && each->value.clusterDim.x)
            memcpy(cluster, &each->value.clusterDim, sizeof cluster);
    }
    fprintf(dump->index, "  \"cluster\": [%d, %d, %d],\n  \"cooperative\": %s,\n", cluster[0],
            cluster[1], cluster[2], launch_is_cooperative(launch) ? "true" : "false");
}

/* What only a replay needs. */
static void save_module(Job *job, Writing *dump)
{
    const Twin *twin = dump->asked.launch->twin;
    Bytes image = image_cubin(job, twin->image, twin->context->sm)->image;
    dump->array = create(job, dump, SAVED_CODE);
    fwrite(image.data, 1, image.size, dump->array);
    finish(job, dump, &dump->array);
    fprintf(
        dump->index, "  \"version\": %d,\n  \"multiprocessors\": %u,\n  \"lacks_memory\": %s,\n",
        SAVED_VERSION, twin->context->multiprocessors, dump->asked.lacks_memory ? "true" : "false");
    write_attributes(dump);
    fputs("  \"variables\": [", dump->index);
    Variables variables = variables_of(job, twin);
    for (size_t i = 0; i < variables.count; i++) {
        Variable variable = variables.items[i];
        fprintf(dump->index, "%s\n    {", i ? "," : "");
        write_text(dump->index, "name", variable.name);
        save_piece(job, dump, job_format(job, "variable-%zu", i),
                   (Piece){variable.start, MIN(variable.size, DUMP_LIMIT),
                           .is_cut = variable.size > DUMP_LIMIT},
                   dump->asked.rest_is_unchanged || dump->asked.still_runs);
    }
    fputs("\n  ],\n", dump->index);
}

/* The index gets its name last, so a folder that has one is whole. */
static void save(Job *job, void *argument)
{
    static const char unfinished[] = SAVED_INDEX ".part";
    Writing *dump = argument;
    const char *folder = dump->asked.folder;
    dump->stage = job_alloc(job, STAGE_SIZE, 1);
    /* This file stays, so of several processes only one gets past it. */
    save_parameters(job, dump);
    dump->index = create(job, dump, unfinished);
    fputs("{\n", dump->index);
    write_launch(dump);
    write_parameters(dump);
    if (dump->asked.launch->twin)
        save_module(job, dump);
    save_buffers(job, dump);
    fputs("}\n", dump->index);
    finish(job, dump, &dump->index);
    require(job, dump,
            !rename(job_format(job, "%s/%s", folder, unfinished),
                    job_format(job, "%s/" SAVED_INDEX, folder)));
}

int dump_write(const Dump *dump)
{
    Job job = {0};
    Writing writing = {*dump, .error = ENOMEM};
    int error = job_try(&job, save, &writing) ? 0 : writing.error;
    if (writing.array)
        fclose(writing.array);
    if (writing.index)
        fclose(writing.index);
    job_release(&job);
    return error;
}

static void plan_and_write(Job *job, void *argument)
{
    Dump *dump = argument;
    const Settings *settings = session_settings();
    ProcessEntry *process = session_process();
    dump->folder = dump_path(job, settings->dump_folder,
                             process->rank.starter ? process->rank : settings->rank, process->pid,
                             dump->launch->number);
    dump->buffers = pieces_of(job, dump->launch, 1, DUMP_LIMIT);
    VEC_EACH (buffer, &dump->buffers)
        dump->lacks_memory |= buffer->is_cut;
    /* Process ids repeat, as in containers, and an older dump must not mix with this one. */
    process->outcome.dump_error = mkdir(dump->folder, 0700) ? errno : dump_write(dump);
}

void dump_launch(Dump dump)
{
    Outcome *outcome = &session_process()->outcome;
    outcome->dump_error = ECANCELED; /* should the process end meanwhile */
    outcome->dumped_launch = dump.launch->number;
    Job job = {0};
    Visit visit = context_enter(dump.context);
    if (!job_try(&job, plan_and_write, &dump))
        outcome->dump_error = ENOMEM;
    context_leave(&visit);
    job_release(&job);
}
