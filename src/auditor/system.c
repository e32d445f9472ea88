#include "auditor/system.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static long call(long number, long a, long b, long c)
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

/* The loader's lock is held in every call of the auditor, so buffers can be static. */
FileId file_id(const char *path)
{
    static struct stat status;
    if (call(SYS_stat, (long)path, (long)&status, 0))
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
    long file = call(SYS_open, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0);
    if (file < 0)
        return false;
    bool was_read = call(SYS_read, file, (long)&header, sizeof header) == sizeof header;
    call(SYS_close, file, 0, 0);
    return was_read && text_after((const char *)header.e_ident, ELFMAG) &&
           header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64;
}

void own_program(Path *path)
{
    long size = call(SYS_readlink, (long)"/proc/self/exe", (long)path->text, sizeof path->text - 1);
    path->size = size < 0 ? 0 : (size_t)size;
    path->text[path->size] = 0;
}

void leave_mark(Path *path)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = 0;
    for (long id = call(SYS_getpid, 0, 0, 0); id; id /= 10)
        *--first = (char)('0' + id % 10);
    path_add(path, first);
    call(SYS_mkdir, (long)path->text, 0700, 0);
}
