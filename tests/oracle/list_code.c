/* Shows what the instruction table makes of real code, for comparison with nvdisasm.

   list-code sample LIBRARY SM COUNT SEED FOLDER
       draws kernels, joins their code in FOLDER/code.bin and prints it. Their cubins go to FOLDER
       too. Fails if an instruction does not encode to its own bits.
   list-code twins LIBRARY SM COUNT SEED FOLDER
       does the same with their twins under `none`, and keeps no cubins.
   list-code registers CUBIN
       prints each instruction's section, offset, uses and definitions.
   list-code rewrite LIBRARY SM COUNT SEED
       draws kernels and rewrites each with every kind of probe. Prints a digest of each new cubin,
       by which two builds can be compared, or the reason why there is none. */
#include "cubin/cubin.h"
#include "cubin/fatbin.h"
#include "rewrite/rewrite.h"
#include "sass/insn.h"
#include "tools/capture/capture.h"
#include "tools/diverge/diverge.h"
#include "tools/fence/probes/probes.h"
#include "tools/fp/probes/probes.h"
#include "tools/hang/probes/sites.h"
#include "tools/port/port.h"
#include "tools/race/trace.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static Job job;

static Bytes map(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        fail(&job, REASON_NO_CODE, "cannot read %s", path);
    return (Bytes){data, size};
}

static void save(const char *path, Bytes bytes)
{
    FILE *file = fopen(path, "wbe");
    if (!file || fwrite(bytes.data, 1, bytes.size, file) != bytes.size || fclose(file))
        fail(&job, REASON_NO_CODE, "cannot write %s", path);
}

static unsigned long long digest(Bytes bytes)
{
    unsigned long long state = bytes.size;
    for (size_t at = 0; at < bytes.size; at += sizeof state) {
        state ^= load_le(bytes.data + at, MIN(bytes.size - at, sizeof state));
        state *= 0x9e3779b97f4a7c15;
        state ^= state >> 32;
    }
    return state;
}

static Insn decode(const Arch *arch, const uint8_t *bytes, uint32_t offset)
{
    Insn insn;
    uint8_t again[INSN_SIZE];
    if (!insn_decode(arch, bytes, offset, &insn) || !insn_encode(&insn, offset, again) ||
        memcmp(bytes, again, INSN_SIZE) != 0)
        fail(&job, REASON_UNKNOWN_INSTRUCTION, "0x%016llx%016llx does not come back the same",
             (unsigned long long)load_le(bytes + 8, 8), (unsigned long long)load_le(bytes, 8));
    return insn;
}

typedef void Visit(const Cubin *cubin, uint32_t symbol, void *argument);

/* Takes each kernel with the probability that leaves exactly as many as are wanted in the end.
   `words` are LIBRARY, SM, COUNT and SEED. */
static void draw(char **words, Visit *visit, void *argument)
{
    CodeEntries entries = code_in_file(&job, map(words[0]));
    size_t sm = strtoul(words[1], NULL, 10), wanted = strtoul(words[2], NULL, 10), left = 0;
    size_t *counts = NEW(&job, size_t, entries.count + 1);
    srand48(strtol(words[3], NULL, 10));
    for (size_t i = 0; i < entries.count; i++) {
        Job scratch = {0};
        if (entries.items[i].kind == CODE_CUBIN && entries.items[i].sm == sm)
            counts[i] =
                cubin_read(&scratch, code_unpack(&scratch, &entries.items[i]))->kernels.count;
        left += counts[i];
        job_release(&scratch);
    }
    if (left < wanted)
        fail(&job, REASON_NO_CODE, "the library has too few kernels");
    for (size_t i = 0; i < entries.count; i++) {
        Job scratch = {0};
        const Cubin *cubin = NULL;
        for (size_t k = 0; k < counts[i]; k++) {
            if (drand48() * (double)left-- >= (double)wanted)
                continue;
            if (!cubin)
                cubin = cubin_read(&scratch, code_unpack(&scratch, &entries.items[i]));
            visit(cubin, cubin->kernels.items[k], argument);
            wanted--;
        }
        job_release(&scratch);
    }
}

typedef struct {
    const char *folder;
    const Arch *arch;
    Buffer code;
} Sample;

static void keep(const Cubin *cubin, uint32_t symbol, void *argument)
{
    Sample *sample = argument;
    Bytes text = symbol_section(cubin, &cubin->symbols.items[symbol])->data;
    buffer_append(&job, &sample->code, text.data, text.size);
    sample->arch = arch_find(cubin->sm);
    const char *path = job_format(&job, "%s/%016llx.cubin", sample->folder, digest(cubin->image));
    if (access(path, F_OK))
        save(path, cubin->image);
}

static void keep_twin(const Cubin *cubin, uint32_t symbol, void *argument)
{
    Sample *sample = argument;
    const Kernel *kernel = kernel_open(&job, cubin, symbol);
    Rewritten rewritten = rewrite_kernel(&job, kernel, &(RewriteOptions){&(const Probe){0}});
    sample->arch = kernel->arch;
    for (size_t i = 0; i < kernel->parts.count; i++)
        buffer_append(&job, &sample->code, rewritten.changes.parts[i].text.data,
                      rewritten.changes.parts[i].text.size);
}

static void print_sample(char **words, const char *folder, Visit *visit)
{
    Sample sample = {folder};
    draw(words, visit, &sample);
    save(job_format(&job, "%s/code.bin", folder), buffer_bytes(&sample.code));
    for (uint32_t offset = 0; offset < sample.code.count; offset += INSN_SIZE) {
        char text[INSN_TEXT_SIZE];
        Insn insn = decode(sample.arch, sample.code.items + offset, offset);
        insn_print(sample.arch, &insn, offset, text);
        puts(text);
    }
}

static const FpSettings screening = {.kinds = DEFAULT_KINDS, .screen = true};
static const FpSettings measuring = {DEFAULT_KINDS | KIND_SUBNORMAL | KIND_UNDERFLOW |
                                         KIND_SATURATION,
                                     .headroom_period = 1, .flow = true, .histogram = true};
static const Perturbation perturbing = {
    .permutes = true, .delays = DELAY_ALL, .mark_count = 1, .marks = {FENCE_DEVICE}};
static const struct {
    const char *name;
    RewriteOptions options;
} ways[] = {
    {"none", {&(const Probe){0}}},
    {"fp", {&fp_probe}},
    {"fp-tight", {&fp_probe, true}},
    {"fp-measuring", {&fp_probe, false, &measuring}},
    {"hang", {&hang_probe}},
    {"fence", {&fence_probe, false, &perturbing}},
    {"diverge", {&diverge_probe}},
    {"port", {&port_probe}},
    {"capture", {&capture_probe}},
    {"race", {&race_probe}},
    {"screen", {&screen_probe, false, &screening}},
    {"screen-tight", {&screen_probe, true, &screening}},
};

typedef struct {
    const Cubin *cubin;
    uint32_t symbol;
    const RewriteOptions *options;
} Trial;

static void print_digest(Job *own, void *argument)
{
    const Trial *trial = argument;
    const Kernel *kernel = kernel_open(own, trial->cubin, trial->symbol);
    Rewritten rewritten = rewrite_kernel(own, kernel, trial->options);
    printf("ok\t%016llx\n", digest(kernel_extract(own, kernel, &rewritten.changes)));
}

static void rewrite_every_way(const Cubin *cubin, uint32_t symbol, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < COUNT(ways); i++) {
        Job own = {0};
        printf("%s\t%s\t", cubin->symbols.items[symbol].name, ways[i].name);
        if (!job_try(&own, print_digest, &(Trial){cubin, symbol, &ways[i].options}))
            printf("%s\t%s\n", reason_name(own.failure.reason), own.failure.message);
        job_release(&own);
    }
}

static void print_set(const RegSet *set)
{
    char name[16];
    putchar('\t');
    REGSET_EACH (id, set)
        printf("%s ", register_name(id, name));
}

static void print_registers(const Cubin *cubin)
{
    VEC_EACH (section, &cubin->sections) {
        for (uint32_t at = 0; section_is_code(section) && at < section->data.size;
             at += INSN_SIZE) {
            Insn insn = decode(arch_find(cubin->sm), section->data.data + at, at);
            printf("%s\t%u\t%s", section->name, at, insn.inexact ? "bounds" : "exact");
            print_set(&insn.uses);
            print_set(&insn.defs);
            putchar('\n');
        }
    }
}

int main(int argc, char **argv)
{
    if (argc == 7 && !strcmp(argv[1], "sample")) {
        print_sample(argv + 2, argv[6], keep);
    } else if (argc == 7 && !strcmp(argv[1], "twins")) {
        print_sample(argv + 2, argv[6], keep_twin);
    } else if (argc == 6 && !strcmp(argv[1], "rewrite")) {
        draw(argv + 2, rewrite_every_way, NULL);
    } else if (argc == 3 && !strcmp(argv[1], "registers")) {
        print_registers(cubin_read(&job, map(argv[2])));
    } else {
        return 2;
    }
    return 0;
}
