/* A cubin, through all that the agent and `inspect` do to a kernel. The last bytes of the ELF
   identification, which mean nothing, pick the kernel and the tool. */
#include "base/demangle.h"
#include "cubin/line_image.h"
#include "fuzz.h"
#include "report/collect/source/lines.h"
#include "rewrite/rewrite.h"
#include "tools.h"
#include "tools/fence/settings.h"
#include "tools/fp/settings.h"
#include "tools/hang/findings/warnings.h"
#include "tools/port/port.h"

enum {
    KERNEL_BYTE = EI_NIDENT - 2,
    TOOL_BYTE = EI_NIDENT - 1
};

static uint64_t locate(Job *job, const Symbol *variable, void *context)
{
    (void)job, (void)context;
    return 0x7f0000000000 + variable->header.st_value;
}

static void print_code(const Kernel *kernel)
{
    Bytes text = kernel->parts.items[0].listing.text;
    for (uint32_t offset = 0; offset + INSN_SIZE <= text.size; offset += INSN_SIZE) {
        Insn insn;
        char line[INSN_TEXT_SIZE];
        if (insn_decode(kernel->arch, text.data + offset, offset, &insn))
            insn_print(kernel->arch, &insn, offset, line);
    }
}

void fuzz(Job *job, Bytes input)
{
    const Cubin *cubin = cubin_read(job, input);
    if (!cubin->kernels.count)
        return;
    uint32_t symbol = cubin->kernels.items[input.data[KERNEL_BYTE] % cubin->kernels.count];
    const Kernel *kernel = kernel_open(job, cubin, symbol);
    unsigned choice = input.data[TOOL_BYTE];
    const Tool *tool = tool_numbered(choice % 8);
    choice /= 8;
    if (tool == null_tool) {
        print_code(kernel);
        hang_warnings(job, job, kernel, demangle(job, cubin->symbols.items[symbol].name),
                      &(Findings){0});
    }
    const FpSettings fp = {
        DEFAULT_KINDS | (choice & 4 ? KIND_SUBNORMAL | KIND_UNDERFLOW | KIND_SATURATION : 0),
        .screen = input.data[TOOL_BYTE] % 8 == 6, .flow = choice & 8, .histogram = choice & 16};
    static const Perturbation perturbation = {.permutes = true};
    const void *settings = tool == main_tool ? (const void *)&fp : &perturbation;
    Rewritten rewritten = rewrite_kernel(
        job, kernel, &(RewriteOptions){probe_choose(tool->probe, settings), choice & 1, settings});
    rewritten.changes.locate = choice & 2 ? locate : NULL;
    cubin_read(job, kernel_extract(job, kernel, &rewritten.changes));
    if (tool->probe == &port_probe)
        port_traits(job, kernel, &rewritten);
    LineTable *lines = line_table_open(job, kernel_line_image(job, kernel));
    line_table_find(job, lines, kernel->parts.items[0].section, 8 * INSN_SIZE);
    line_table_add_frames(job, lines, kernel->parts.items[0].section, 8 * INSN_SIZE,
                          &(DeviceStack){0});
    line_table_close(lines);
}
