#include "report/collect/source/lines.h"

#include "base/demangle.h"
#include "cubin/gcc.h"
#include "cubin/line_image.h"

#include <elfutils/libdw.h>
#include <fnmatch.h>
#include <stdlib.h>

enum {
    DEEPEST_INLINING = 256,
    SASS_BEFORE = 6,
    SASS_AFTER = 3
};

typedef struct {
    Dwarf_Lines *rows; /* by address */
    size_t count;
} Unit;

struct LineTable {
    char *image; /* outside the job, which outlives many tables */
    Elf *elf;
    Dwarf *dwarf;
    VEC(Unit) units;
};

LineTable *line_table_open(Job *job, Bytes image)
{
    LineTable *table = NEW(job, LineTable, 1);
    elf_version(EV_CURRENT);
    table->image = image.size ? malloc(image.size) : NULL;
    if (table->image)
        table->elf = elf_memory(memcpy(table->image, image.data, image.size), image.size);
    table->dwarf = table->elf ? dwarf_begin_elf(table->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *cursor = NULL;
    Unit unit;
    for (Dwarf_Off offset = 0;
         table->dwarf && !dwarf_next_lines(table->dwarf, offset, &offset, &cursor, NULL, NULL,
                                           &unit.rows, &unit.count);)
        *VEC_ADD(job, &table->units) = unit;
    return table;
}

void line_table_close(LineTable *table)
{
    dwarf_end(table->dwarf);
    elf_end(table->elf);
    free(table->image);
}

static Dwarf_Addr address_of(Dwarf_Line *row)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(row, &address);
    return address;
}

/* The last row at or before `address` in the same section, or null. */
static Dwarf_Line *find_row(const Unit *unit, uint64_t address)
{
    size_t low = 0, high = unit->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address_of(dwarf_onesrcline(unit->rows, middle)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    Dwarf_Line *row = low ? dwarf_onesrcline(unit->rows, low - 1) : NULL;
    bool ends = true;
    dwarf_lineendsequence(row, &ends);
    return !ends && address_of(row) >> 32 == address >> 32 ? row : NULL;
}

static SourceLine source_of_row(Job *job, Dwarf_Line *row)
{
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int line = 0;
    if (!file || dwarf_lineno(row, &line) || line <= 0)
        return (SourceLine){0};
    return (SourceLine){job_format(job, "%s", file), (unsigned)line};
}

SourceLine line_table_find(Job *job, const LineTable *table, uint32_t section, uint32_t offset)
{
    SourceLine found = {0};
    VEC_EACH (unit, &table->units) {
        Dwarf_Line *row = find_row(unit, line_address(section, offset));
        for (int depth = 0; row && depth < DEEPEST_INLINING; depth++) {
            SourceLine source = source_of_row(job, row);
            if (source.file)
                found = source;
            if (source_is_users(found))
                return found;
            row = dwarf_linecontext(unit->rows, row);
        }
    }
    return found;
}

static Bytes find_section(const LineTable *table, uint32_t type, uint64_t address)
{
    for (Elf_Scn *each = NULL; (each = elf_nextscn(table->elf, each));) {
        GElf_Shdr header; /* a copy, since a damaged image's own may be misaligned */
        if (!gelf_getshdr(each, &header) || header.sh_type != type || header.sh_addr != address)
            continue;
        const Elf_Data *data = elf_rawdata(each, NULL);
        if (data && data->d_buf)
            return (Bytes){data->d_buf, MIN(data->d_size, INT32_MAX)};
    }
    return (Bytes){0};
}

/* A function that was compiled into a kernel's section has the symbol $kernel$function, or has a
   number in the place of the kernel. GCC's own names hold dollar signs too. */
static const char *own_symbol(const char *symbol, const char *kernel)
{
    if (*symbol != '$')
        return symbol;
    size_t length = strlen(kernel);
    const char *second =
        strchr(symbol + 1 + (strncmp(symbol + 1, kernel, length) ? 0 : length), '$');
    return second ? second + 1 : symbol;
}

/* A kernel's range takes in such functions, so the smallest range counts. */
static const char *function_at(Job *job, const LineTable *table, uint64_t address)
{
    Bytes list = find_section(table, SECTION_OF_FUNCTIONS, 0);
    const char *found = NULL, *kernel = "";
    FunctionRange range;
    uint64_t least = UINT64_MAX;
    for (size_t at = 0; at + sizeof range < list.size;) {
        memcpy(&range, list.data + at, sizeof range);
        const char *symbol = (const char *)list.data + at + sizeof range;
        size_t length = strnlen(symbol, list.size - at - sizeof range);
        if (address - range.address < range.size) {
            symbol = job_format(job, "%.*s", (int)length, symbol);
            kernel = *symbol != '$' ? symbol : kernel;
            found = range.size < least ? symbol : found;
            least = MIN(least, range.size);
        }
        at += sizeof range + length + 1;
    }
    return found ? own_symbol(found, kernel) : NULL;
}

void line_table_add_frames(Job *job, const LineTable *table, uint32_t section, uint32_t offset,
                           DeviceStack *stack)
{
    uint64_t address = line_address(section, offset);
    VEC_EACH (unit, &table->units) {
        Dwarf_Line *row = find_row(unit, address);
        if (!row)
            continue;
        for (int depth = 0; row && depth < DEEPEST_INLINING; depth++) {
            Dwarf_Line *call = dwarf_linecontext(unit->rows, row);
            const char *symbol =
                call ? dwarf_linefunctionname(table->dwarf, row) : function_at(job, table, address);
            *VEC_ADD(job, stack) = (DeviceFrame){symbol && *symbol ? demangle(job, symbol) : NULL,
                                                 source_of_row(job, row), call != NULL};
            row = call;
        }
        return;
    }
}

const char *line_table_sass(Job *job, const LineTable *table, const Arch *arch, uint32_t section,
                            uint32_t offset)
{
    Bytes code = section ? find_section(table, SHT_PROGBITS, line_address(section, 0)) : (Bytes){0};
    uint32_t place = offset / INSN_SIZE, count = (uint32_t)(code.size / INSN_SIZE);
    if (place >= count)
        return NULL;
    const char *file = line_table_find(job, table, section, offset).file;
    char listing[(SASS_BEFORE + 1 + SASS_AFTER) * (INSN_TEXT_SIZE + 24)], *end = listing;
    for (uint32_t i = place - MIN(place, SASS_BEFORE); i <= place + SASS_AFTER && i < count; i++) {
        uint32_t at = i * INSN_SIZE;
        Insn insn;
        char text[INSN_TEXT_SIZE] = "(unknown)";
        if (insn_decode(arch, code.data + at, at, &insn)) {
            insn.control.reuse = 0;
            insn_print(arch, &insn, at, text);
        }
        SourceLine source = line_table_find(job, table, section, at);
        bool is_near = file && source.file && !strcmp(source.file, file);
        end += sprintf(end, "%04x %u %s\n", at, is_near ? source.line : 0, text);
    }
    return job_format(job, "%s", listing);
}
