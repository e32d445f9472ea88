#include "report/lines.h"

#include "cubin/line_image.h"

#include <elfutils/libdw.h>
#include <fnmatch.h>

enum {
    DEEPEST_INLINING = 256
};

typedef struct {
    Dwarf_Lines *rows; /* by address */
    size_t count;
} Unit;

struct LineTable {
    Elf *elf;
    Dwarf *dwarf;
    VEC(Unit) units;
};

LineTable *line_table_open(Job *job, Bytes image)
{
    LineTable *table = NEW(job, LineTable, 1);
    elf_version(EV_CURRENT);
    table->elf = elf_memory(job_copy(job, image.data, image.size), image.size);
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

bool source_is_users(SourceLine source)
{
    static const char *const toolkits[] = {
        "*/targets/*-linux/include/*", "*/cuda/include/*",
        "*/cuda-[0-9]*/include/*",     "*/cuda/bin/../*",
        "*/nvidia/*/include/*",        "/usr/include/*",
        "*/triton/language/*",
    };
    for (size_t i = 0; i < COUNT(toolkits); i++)
        if (!source.file || !fnmatch(toolkits[i], source.file, 0))
            return false;
    return true;
}

SourceLine line_table_find(Job *job, const LineTable *table, uint32_t section, uint32_t offset)
{
    SourceLine found = {0};
    VEC_EACH (unit, &table->units) {
        Dwarf_Line *row = find_row(unit, line_address(section, offset));
        for (int depth = 0; row && depth < DEEPEST_INLINING; depth++) {
            const char *file = dwarf_linesrc(row, NULL, NULL);
            int line = 0;
            if (file && !dwarf_lineno(row, &line) && line > 0)
                found = (SourceLine){job_format(job, "%s", file), (unsigned)line};
            if (source_is_users(found))
                return found;
            row = dwarf_linecontext(unit->rows, row);
        }
    }
    return found;
}
