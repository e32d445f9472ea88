/* Shows what the instruction table makes of real code, for comparison with nvdisasm.

   list-code sample LIBRARY COUNT SEED FOLDER
       draws kernels, joins their code in FOLDER/code.bin and prints it. Their cubins go to FOLDER
       too. Fails if an instruction does not encode to its own bits.
   list-code registers CUBIN
       prints each instruction's section, offset, uses and definitions. */
#include "cubin/cubin.h"
#include "cubin/fatbin.h"
#include "sass/insn.h"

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

static Insn decode(const uint8_t *bytes, uint32_t offset)
{
    Insn insn;
    uint8_t again[INSN_SIZE];
    if (!insn_decode(arch_find(90), bytes, offset, &insn) || !insn_encode(&insn, offset, again) ||
        memcmp(bytes, again, INSN_SIZE) != 0)
        fail(&job, REASON_UNKNOWN_INSTRUCTION, "0x%016llx%016llx does not come back the same",
             (unsigned long long)load_le(bytes + 8, 8), (unsigned long long)load_le(bytes, 8));
    return insn;
}

/* Takes each kernel with the probability that leaves exactly `wanted` in the end. */
static void sample(Bytes library, size_t wanted, const char *folder)
{
    CodeEntries entries = code_in_file(&job, library);
    Buffer code = {0};
    size_t left = 0;
    for (int drawing = 0; drawing <= 1; drawing++) {
        VEC_EACH (entry, &entries) {
            if (entry->kind != CODE_CUBIN || entry->sm != 90)
                continue;
            Job scratch = {0};
            const Cubin *cubin = cubin_read(&scratch, code_unpack(&scratch, entry));
            size_t before = wanted;
            left += drawing ? 0 : cubin->kernels.count;
            for (size_t k = 0; drawing && k < cubin->kernels.count; k++) {
                Bytes text =
                    symbol_section(cubin, &cubin->symbols.items[cubin->kernels.items[k]])->data;
                if (drand48() * (double)left-- < (double)wanted) {
                    buffer_append(&job, &code, text.data, text.size);
                    wanted--;
                }
            }
            if (wanted < before)
                save(job_format(&job, "%s/%zu.cubin", folder, wanted), cubin->image);
            job_release(&scratch);
        }
    }
    if (wanted)
        fail(&job, REASON_NO_CODE, "the library has too few kernels");
    save(job_format(&job, "%s/code.bin", folder), buffer_bytes(&code));
    for (uint32_t offset = 0; offset < code.count; offset += INSN_SIZE) {
        char text[INSN_TEXT_SIZE];
        Insn insn = decode(code.items + offset, offset);
        insn_print(arch_find(90), &insn, offset, text);
        puts(text);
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
            Insn insn = decode(section->data.data + at, at);
            printf("%s\t%u\t%s", section->name, at, insn.inexact ? "bounds" : "exact");
            print_set(&insn.uses);
            print_set(&insn.defs);
            putchar('\n');
        }
    }
}

int main(int argc, char **argv)
{
    if (argc == 6 && !strcmp(argv[1], "sample")) {
        srand48(strtol(argv[4], NULL, 10));
        sample(map(argv[2]), strtoul(argv[3], NULL, 10), argv[5]);
    } else if (argc == 3 && !strcmp(argv[1], "registers")) {
        print_registers(cubin_read(&job, map(argv[2])));
    } else {
        return 2;
    }
    return 0;
}
