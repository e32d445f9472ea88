#include "loader/system.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

long call_system(long number, const void *a, const void *b, const void *c)
{
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c)
                     : "rcx", "r11", "memory");
    return result;
}

void path_add_part(Path *path, const char *text, const char *end)
{
    for (; text != end && *text && !path->is_spoiled; text++) {
        path->text[path->size++] = *text;
        path->is_spoiled = path->size == sizeof path->text;
    }
    path->text[path->is_spoiled ? 0 : path->size] = 0;
}

void path_add(Path *path, const char *text)
{
    path_add_part(path, text, NULL);
}

void path_set(Path *path, const char *text)
{
    path->size = 0;
    path->is_spoiled = false;
    path_add(path, text);
}

void path_add_number(Path *path, uint64_t number)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = 0;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    path_add(path, first);
}

const char *path_beside(Path *path, const char *file, const char *name)
{
    path_set(path, "");
    path_add_part(path, file, base_name(file));
    path_add(path, name);
    return path->text;
}

const char *text_after(const char *text, const char *start)
{
    while (*start && *text == *start)
        text++, start++;
    return *start ? NULL : text;
}

bool text_equals(const char *a, const char *b)
{
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

const char *base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' ? path + 1 : name;
    return name;
}

const char *item_end(const char *list)
{
    while (*list && *list != ':' && *list != ';')
        list++;
    return list;
}

FileId file_id(const char *path)
{
    struct stat status;
    status.st_dev = status.st_ino = 0;
    if (call_system(SYS_stat, path, &status, NULL))
        return (FileId){0};
    return (FileId){status.st_dev, status.st_ino};
}

bool file_is(FileId a, FileId b)
{
    return a.inode && a.inode == b.inode && a.device == b.device;
}

bool file_is_loadable(const char *path)
{
    static Elf64_Ehdr header;
    long file = call_system(SYS_open, path, (void *)(O_RDONLY | O_CLOEXEC | O_NONBLOCK), NULL);
    if (file < 0)
        return false;
    bool was_read =
        call_system(SYS_read, (void *)file, &header, (void *)sizeof header) == sizeof header;
    call_system(SYS_close, (void *)file, NULL, NULL);
    return was_read && text_after((const char *)header.e_ident, ELFMAG) &&
           header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64;
}

void own_program(Path *path)
{
    long size = call_system(SYS_readlink, OWN_PROGRAM, path->text, (void *)(PATH_MAX - 1));
    path->size = size < 0 ? 0 : (size_t)size;
    path->text[path->size] = 0;
}
