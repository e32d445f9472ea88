#include "cubin/elf_write.h"

uint32_t strings_add(Job *job, Buffer *strings, const char *name)
{
    if (!strings->count)
        buffer_append(job, strings, NULL, 1);
    return *name ? (uint32_t)buffer_append(job, strings, name, strlen(name) + 1) : 0;
}

static void pad(Job *job, Buffer *out, uint64_t alignment)
{
    buffer_append(job, out, NULL, align_up(out->count, MAX(alignment, 1)) - out->count);
}

static bool covers(const Elf64_Phdr *segment, const Section *section)
{
    const Elf64_Shdr *old = &section->header;
    bool is_data = old->sh_flags & SHF_WRITE;
    if (!(old->sh_flags & SHF_ALLOC) || is_data != !!(segment->p_flags & PF_W))
        return false;
    /* A section that takes no room lies at or just past the end. */
    return old->sh_offset >= segment->p_offset &&
           (!section->data.size ? is_data : old->sh_offset - segment->p_offset < segment->p_filesz);
}

/* False if none of the segment's sections is left. */
static bool rebuild_segment(Elf64_Phdr *segment, const Section *sections, const Elf64_Shdr *placed,
                            size_t count)
{
    uint64_t start = UINT64_MAX, end = 0, unstored = 0;
    for (size_t i = 1; i < count; i++) {
        if (!covers(segment, &sections[i]))
            continue;
        start = MIN(start, placed[i].sh_offset);
        if (sections[i].data.size)
            end = MAX(end, placed[i].sh_offset + placed[i].sh_size);
        else
            unstored = align_up(unstored, MAX(placed[i].sh_addralign, 1)) + placed[i].sh_size;
    }
    segment->p_offset = start;
    segment->p_filesz = MAX(end, start) - start;
    segment->p_memsz = segment->p_filesz + unstored;
    return start != UINT64_MAX;
}

Bytes elf_write(Job *job, const Elf64_Ehdr *model, Section *sections, size_t section_count,
                const Elf64_Phdr *segments, size_t segment_count)
{
    Elf64_Shdr *placed = NEW(job, Elf64_Shdr, section_count);
    Buffer names = {0}, out = {0};
    for (size_t i = 1; i < section_count; i++) {
        placed[i] = sections[i].header;
        placed[i].sh_name = strings_add(job, &names, sections[i].name);
    }
    sections[model->e_shstrndx].data = buffer_bytes(&names);

    buffer_append(job, &out, NULL, sizeof *model);
    for (size_t i = 1; i < section_count; i++) {
        Bytes data = sections[i].data;
        pad(job, &out, placed[i].sh_addralign);
        placed[i].sh_offset = buffer_append(job, &out, data.data, data.size);
        if (data.data)
            placed[i].sh_size = data.size;
    }
    pad(job, &out, 8);
    Elf64_Ehdr header = *model;
    header.e_shnum = (uint16_t)section_count;
    header.e_shoff = buffer_append(job, &out, placed, section_count * sizeof *placed);

    Elf64_Phdr *kept = NEW(job, Elf64_Phdr, segment_count);
    bool *is_table = NEW(job, bool, segment_count);
    size_t count = 0;
    for (size_t i = 0; i < segment_count; i++) {
        kept[count] = segments[i];
        is_table[count] = segments[i].p_offset == model->e_phoff && segments[i].p_filesz;
        count += is_table[count] || rebuild_segment(&kept[count], sections, placed, section_count);
    }
    header.e_phnum = (uint16_t)count;
    header.e_phoff = count ? out.count : 0;
    for (size_t i = 0; i < count; i++) {
        if (is_table[i]) {
            kept[i].p_offset = header.e_phoff;
            kept[i].p_filesz = kept[i].p_memsz = count * sizeof *kept;
        }
    }
    buffer_append(job, &out, kept, count * sizeof *kept);
    memcpy(out.items, &header, sizeof header);
    return buffer_bytes(&out);
}
