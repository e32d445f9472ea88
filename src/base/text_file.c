#include "base/text_file.h"

#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int read_all(Job *job, int file, size_t limit, Buffer *contents)
{
    struct stat status;
    if (fstat(file, &status))
        return errno;
    size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    while (MAX(expected, contents->count) <= limit) {
        size_t wanted = MAX(expected, contents->count) + 1;
        contents->items = vec_reserve(job, contents->items, &contents->capacity, wanted, 1);
        ssize_t size =
            read(file, contents->items + contents->count, contents->capacity - contents->count);
        if (size <= 0)
            return size ? errno : 0;
        contents->count += (size_t)size;
    }
    return EFBIG;
}

int text_file_read(Job *job, const char *path, size_t limit, Bytes *text)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    Buffer contents = {0};
    int error = read_all(job, file, limit, &contents);
    close(file);
    if (error)
        return error;
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (contents.count < mark || memcmp(contents.items, BYTE_ORDER_MARK, mark) != 0)
        mark = 0;
    *text = (Bytes){contents.items + mark, contents.count - mark};
    return 0;
}
