#include "tools/hang/findings/warnings.h"

#include "cubin/line_image.h"
#include "report/collect/source/lines.h"
#include "tools/hang/probes/traps.h"

static Related place_at(Job *job, const LineTable *lines, const KernelPart *part,
                        const Program *program, uint32_t index, Related place)
{
    char text[INSN_TEXT_SIZE];
    place.offset = index * INSN_SIZE;
    insn_print(program->arch, &program->insns[index], place.offset, text);
    place.instruction = job_format(job, "%s", text);
    place.source = line_table_find(job, lines, part->section, place.offset);
    place.sass = line_table_sass(job, lines, program->arch, part->section, place.offset);
    line_table_add_frames(job, lines, part->section, place.offset, &place.device_stack);
    return place;
}

static const char *obstacle_text(const Insn *meeting)
{
    return meeting->op == OP_BSYNC
               ? "lanes that have left the loop wait here for the others, since it has no YIELD"
           : meeting->op == OP_BAR ? "this barrier waits for the threads that spin"
                                   : "lanes that have left the loop wait here for the others";
}

void hang_warnings(Job *job, Job *lasting, const Kernel *kernel, const char *name,
                   Findings *warnings)
{
    VEC_EACH (part, &kernel->parts) {
        const Program *program = program_decode(job, kernel->arch, &part->listing);
        Traps traps = hang_traps(job, program);
        LineTable *lines =
            traps.count ? line_table_open(job, kernel_line_image(job, kernel)) : NULL;
        VEC_EACH (trap, &traps) {
            Finding *finding = VEC_ADD(lasting, warnings);
            *finding =
                (Finding){"hang",
                          "spin loop that may hang",
                          .severity = SEVERITY_WARNING,
                          .kernel = job_format(lasting, "%s", name),
                          .symbol = job_format(lasting, "%s",
                                               kernel->cubin->symbols.items[kernel->symbol].name),
                          .count = 1,
                          .count_is_exact = true};
            finding_take_place(finding, place_at(lasting, lines, part, program, trap->poll,
                                                 (Related){"spins", "threads spin here"}));
            *VEC_ADD(lasting, &finding->related) =
                place_at(lasting, lines, part, program, trap->meeting,
                         (Related){"waits", obstacle_text(&program->insns[trap->meeting])});
            *VEC_ADD(lasting, &finding->related) =
                place_at(lasting, lines, part, program, trap->release,
                         (Related){"releases", "and only this write, behind that, ends the loop"});
        }
        if (lines)
            line_table_close(lines);
    }
}
