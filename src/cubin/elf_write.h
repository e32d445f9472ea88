/* Lays out an ELF file. Private to cubin/. */
#pragma once

#include "cubin/cubin.h"

/* Writes `sections`, of which the first is the null one and model->e_shstrndx gets their names.
   Each segment is rebuilt around the sections whose old sh_offset it covered. */
Bytes elf_write(Job *job, const Elf64_Ehdr *model, Section *sections, size_t section_count,
                const Elf64_Phdr *segments, size_t segment_count);

/* Adds `name` to a string table and gives its offset. */
uint32_t strings_add(Job *job, Buffer *strings, const char *name);
