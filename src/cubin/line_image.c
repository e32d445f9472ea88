/* A cubin has one sequence of rows a function, and a row names the call that it was inlined into by
   its number within the sequence. libdw counts from the start of the unit, so each sequence becomes
   a unit here. Only relocations tell which function a sequence is for. */
#include "cubin/line_image.h"

#include "cubin/elf_write.h"
#include "cubin/inlined_names.h"

#include <stdlib.h>

/* An address follows its three opcode bytes, and those follow the end of the sequence before. */
enum {
    SET_ADDRESS_SIZE = 3,
    LENGTH_SIZE = 4
};
static const uint8_t end_of_sequence[] = {0, 1, 1};

typedef struct {
    size_t start, rows, end;
    uint64_t names; /* NVIDIA's headers end with this offset into .debug_str */
} Unit;

static Unit unit_at(Job *job, Bytes table, size_t start)
{
    enum {
        LEAST_HEADER = 12
    };
    Unit unit = {start, SIZE_MAX, 0};
    if (start + LEAST_HEADER <= table.size) {
        size_t header_length = start + (load_le(table.data + start + 4, 2) >= 5 ? 8 : 6);
        unit.rows = header_length + LENGTH_SIZE + load_le(table.data + header_length, LENGTH_SIZE);
        unit.end = start + LENGTH_SIZE + load_le(table.data + start, LENGTH_SIZE);
    }
    if (unit.rows > unit.end || unit.end > table.size)
        fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: its line table is cut off");
    unit.names = load_le(table.data + unit.rows - LENGTH_SIZE, LENGTH_SIZE);
    return unit;
}

/* How many operands each standard opcode has. Versions 4 and 5 add fields before the list. */
static Bytes operand_counts(Bytes table, Unit unit)
{
    uint64_t version = load_le(table.data + unit.start + LENGTH_SIZE, 2);
    size_t list = unit.start + (version >= 5 ? 18 : version == 4 ? 16 : 15);
    size_t opcodes = list <= unit.rows ? table.data[list - 1] : 0;
    return opcodes ? (Bytes){table.data + list, MIN(opcodes - 1, unit.rows - list)} : (Bytes){0};
}

static int by_offset(const void *left, const void *right)
{
    const Relocation *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* This runs for each kernel of a module, and compilers write them in one order or the other. */
static void sort_by_offset(Relocation *items, size_t count)
{
    size_t rises = 0;
    for (size_t i = 1; i < count; i++)
        rises += items[i - 1].offset <= items[i].offset;
    for (size_t i = 0; !rises && i < count / 2; i++) {
        Relocation first = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = first;
    }
    if (rises && rises + 1 < count)
        qsort(items, count, sizeof *items, by_offset);
}

static bool starts_sequence(Bytes table, Unit unit, const Relocation *relocation)
{
    size_t lead = SET_ADDRESS_SIZE + sizeof end_of_sequence;
    return relocation->offset >= unit.rows + lead &&
           !memcmp(table.data + relocation->offset - lead, end_of_sequence, sizeof end_of_sequence);
}

typedef struct {
    const Relocation *first, *end;
    size_t start, stop;
} Sequence;

static Bytes relocated_rows(Job *job, const Cubin *cubin, Bytes table, Sequence sequence)
{
    size_t size = sequence.stop - sequence.start;
    uint8_t *rows = job_copy(job, table.data + sequence.start, size);
    for (const Relocation *relocation = sequence.first; relocation < sequence.end; relocation++) {
        const Elf64_Sym *symbol = &cubin->symbols.items[relocation->symbol].header;
        if (relocation->offset + 8 > sequence.stop)
            continue;
        uint8_t *at = rows + (relocation->offset - sequence.start);
        uint64_t addend =
            relocation->addend_in_place ? load_le(at, 8) : (uint64_t)relocation->addend;
        store_le(at, 8, line_address(symbol->st_shndx, (uint32_t)(symbol->st_value + addend)));
    }
    return (Bytes){rows, size};
}

static void append_unit(Job *job, Buffer *out, InlinedNames *names, Bytes table, Unit unit,
                        Bytes rows)
{
    size_t header = buffer_append(job, out, table.data + unit.start, unit.rows - unit.start);
    size_t header_end = out->count;
    if (inlined_names_move(job, names, unit.names, operand_counts(table, unit), rows, out))
        store_le(out->items + header_end - LENGTH_SIZE, LENGTH_SIZE, 0);
    store_le(out->items + header, LENGTH_SIZE, out->count - header - LENGTH_SIZE);
}

static Bytes kernel_units(Job *job, const Kernel *kernel, const Section *lines, InlinedNames *names)
{
    const Cubin *cubin = kernel->cubin;
    size_t count = lines->relocations.count;
    Relocation *next = job_copy(job, lines->relocations.items, count * sizeof *next),
               *end = next + count;
    sort_by_offset(next, count);
    Buffer out = {0};
    for (Unit unit = {0}; next < end;) {
        if (next->offset >= unit.end) {
            unit = unit_at(job, lines->data, unit.end);
            continue;
        }
        Sequence sequence = {next, NULL, unit.rows, unit.end};
        if (starts_sequence(lines->data, unit, next))
            sequence.start = next->offset - SET_ADDRESS_SIZE;
        if (next++->offset < unit.rows) { /* in the header, for the names of inlined functions */
            const Relocation *base = sequence.first;
            unit.names = cubin->symbols.items[base->symbol].header.st_value +
                         (base->addend_in_place ? unit.names : (uint64_t)base->addend);
            continue;
        }
        while (next < end && next->offset < unit.end && !starts_sequence(lines->data, unit, next))
            next++;
        sequence.end = next;
        if (next < end && next->offset < unit.end)
            sequence.stop = next->offset - SET_ADDRESS_SIZE;
        if (kernel_part(kernel, cubin->symbols.items[sequence.first->symbol].header.st_shndx))
            append_unit(job, &out, names, lines->data, unit,
                        relocated_rows(job, cubin, lines->data, sequence));
    }
    return buffer_bytes(&out);
}

static Bytes kernel_functions(Job *job, const Kernel *kernel)
{
    Buffer out = {0};
    VEC_EACH (symbol, &kernel->cubin->symbols) {
        const Elf64_Sym *header = &symbol->header;
        if (ELF64_ST_TYPE(header->st_info) != STT_FUNC || !kernel_part(kernel, header->st_shndx))
            continue;
        FunctionRange range = {line_address(header->st_shndx, (uint32_t)header->st_value),
                               header->st_size};
        buffer_append(job, &out, &range, sizeof range);
        buffer_append(job, &out, symbol->name, strlen(symbol->name) + 1);
    }
    return buffer_bytes(&out);
}

Bytes kernel_line_image(Job *job, const Kernel *kernel)
{
    const Cubin *cubin = kernel->cubin;
    InlinedNames names = {cubin->sections.items[cubin_find_section(cubin, ".debug_str")].data};
    Bytes units = kernel_units(
        job, kernel, &cubin->sections.items[cubin_find_section(cubin, ".debug_line")], &names);
    VEC(Section) sections = {0};
    *VEC_ADD(job, &sections) = (Section){.name = ""};
    *VEC_ADD(job, &sections) = (Section){.name = ".shstrtab", .header.sh_type = SHT_STRTAB};
    if (units.size) {
        *VEC_ADD(job, &sections) =
            (Section){.name = ".debug_line", .header.sh_type = SHT_PROGBITS, .data = units};
        *VEC_ADD(job, &sections) = (Section){.name = ".functions",
                                             .header.sh_type = SECTION_OF_FUNCTIONS,
                                             .data = kernel_functions(job, kernel)};
    }
    if (names.kept.count)
        *VEC_ADD(job, &sections) = (Section){.name = ".debug_str",
                                             .header.sh_type = SHT_PROGBITS,
                                             .data = buffer_bytes(&names.kept)};
    VEC_EACH (part, &kernel->parts)
        *VEC_ADD(job, &sections) = (Section){.name = ".text",
                                             .header = {.sh_type = SHT_PROGBITS,
                                                        .sh_flags = SHF_EXECINSTR,
                                                        .sh_addr = line_address(part->section, 0)},
                                             .data = part->listing.text};
    Elf64_Ehdr header = cubin->header;
    header.e_type = ET_EXEC;
    header.e_version = EV_CURRENT;
    header.e_shstrndx = 1;
    return elf_write(job, &header, sections.items, sections.count, NULL, 0);
}
