#include "cubin/compact.h"

#include "cubin/attributes.h"

enum {
    ATTR_EXTERNS = 0x0f,
    SYMBOL_OF_CODE = 0xffffff /* in its section's sh_info */
};

typedef struct {
    Job *job;
    uint32_t *numbers; /* by old symbol; 0 for a blank */
    size_t count;
} Renumbering;

static uint32_t number_of(const Renumbering *r, uint64_t old)
{
    return old < r->count ? r->numbers[old] : 0;
}

static void renumber_word(const Renumbering *r, const uint8_t *word)
{
    store_le((uint8_t *)word, 4, number_of(r, load_le(word, 4)));
}

static void renumber_attributes(const Renumbering *r, Bytes rest)
{
    for (Attribute attribute; attribute_next(r->job, &rest, &attribute);) {
        uint8_t id = attribute.id;
        bool starts_with_symbol = id == ATTR_PARAM_CBANK || id == ATTR_FRAME_SIZE ||
                                  id == ATTR_MIN_STACK_SIZE || id == ATTR_MAX_STACK_SIZE ||
                                  id == ATTR_REGCOUNT;
        size_t words = attribute_words(&attribute);
        size_t symbols = id == ATTR_EXTERNS ? words : starts_with_symbol && words > 1;
        for (size_t i = 0; i < symbols; i++)
            renumber_word(r, attribute.payload + 4 * i);
    }
}

/* Pairs of a caller and a callee, between pairs that start with 0. */
static void renumber_calls(const Renumbering *r, Bytes pairs)
{
    for (size_t at = 0; at + 8 <= pairs.size; at += 8) {
        if (!load_le(pairs.data + at, 4))
            continue;
        renumber_word(r, pairs.data + at);
        renumber_word(r, pairs.data + at + 4);
    }
}

static void renumber_section(const Renumbering *r, Section *section)
{
    Elf64_Shdr *header = &section->header;
    Bytes *data = &section->data;
    if (section_is_code(section))
        header->sh_info = (header->sh_info & ~(uint32_t)SYMBOL_OF_CODE) |
                          number_of(r, header->sh_info & SYMBOL_OF_CODE);
    if (header->sh_type != SHT_CUDA_INFO && header->sh_type != SHT_CUDA_CALLGRAPH &&
        !section_is_relocations(section))
        return;
    data->data = job_copy(r->job, data->data, data->size);
    if (header->sh_type == SHT_CUDA_INFO) {
        renumber_attributes(r, *data);
    } else if (header->sh_type == SHT_CUDA_CALLGRAPH) {
        renumber_calls(r, *data);
    } else {
        size_t size = header->sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
        for (size_t at = 0; at + size <= data->size; at += size)
            renumber_word(r, data->data + at + offsetof(Elf64_Rel, r_info) + 4);
    }
}

void symbols_compact(Job *job, Section *sections, size_t count, uint32_t symbol_table)
{
    static const Elf64_Sym blank;
    Section *table = &sections[symbol_table];
    size_t symbols = table->data.size / sizeof blank;
    Renumbering r = {job, NEW(job, uint32_t, symbols), symbols};
    Buffer kept = {0};
    uint32_t locals = 0;
    for (size_t i = 0; i < symbols; i++) {
        const uint8_t *symbol = table->data.data + i * sizeof blank;
        if (i && !memcmp(symbol, &blank, sizeof blank))
            continue;
        r.numbers[i] = (uint32_t)(buffer_append(job, &kept, symbol, sizeof blank) / sizeof blank);
        locals += i < table->header.sh_info;
    }
    table->data = buffer_bytes(&kept);
    table->header.sh_info = locals;
    for (size_t i = 1; i < count; i++)
        renumber_section(&r, &sections[i]);
}
