#include "record/room.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    GROWTH = 16 << 20
};

/* Far from where the kernel, the heap and the driver put anything, so that there is room to grow.
 */
#define LONELY_ADDRESS ((void *)0x3a0000000000)

LogHeader *log_map(int file)
{
    struct rlimit limit;
    bool is_limited = !getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY;
    size_t size = is_limited ? align_up(sizeof(LogHeader), GROWTH) : LOG_SIZE;
    int access = PROT_READ | PROT_WRITE;
    LogHeader *log =
        mmap(is_limited ? LONELY_ADDRESS : NULL, size, access, MAP_SHARED | MAP_NORESERVE, file, 0);
    if (log == MAP_FAILED)
        return NULL;
    if (mmap(&log->view, LOG_PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED) {
        munmap(log, size);
        return NULL;
    }
    madvise(log, size, MADV_DONTDUMP);
    log->view.unmapped = LOG_SIZE - size;
    return log;
}

void log_unmap(LogHeader *log)
{
    munmap(log, LOG_SIZE - log->view.unmapped);
}

bool log_reach(const LogHeader *log, uint64_t size)
{
    LogView *view = (LogView *)&log->view;
    uint64_t mapped = LOG_SIZE - view->unmapped, wanted = align_up(size, GROWTH);
    if (size <= mapped)
        return true;
    uint8_t *last_page = (uint8_t *)log + mapped - LOG_PAGE;
    if (size > LOG_SIZE || mremap(last_page, LOG_PAGE, LOG_PAGE + wanted - mapped, 0) == MAP_FAILED)
        return false;
    view->unmapped = LOG_SIZE - wanted;
    return true;
}

static struct flock lock_on(uint32_t byte)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool log_lock_byte(int file, uint32_t byte)
{
    struct flock lock = lock_on(byte);
    return !fcntl(file, F_OFD_SETLK, &lock);
}

bool log_byte_is_locked(int file, uint32_t byte)
{
    struct flock lock = lock_on(byte);
    return fcntl(file, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

/* All or none. */
static bool take_row(LogHeader *log, uint32_t first, uint32_t count, uint32_t mark)
{
    uint32_t taken = 0;
    while (taken < count &&
           atomic_compare_exchange_strong(&log->slabs[first + taken], &(uint32_t){0}, mark))
        taken++;
    for (uint32_t i = 0; taken < count && i < taken; i++)
        log->slabs[first + i] = 0;
    return taken == count;
}

static uint32_t claim_lowest(LogHeader *log, uint32_t count)
{
    uint32_t mark = log->view.writer * SLAB_WRITER | SLAB_IS_TAKEN;
    for (uint32_t first = FIRST_SLAB, end = first + 1; end <= LOG_SLABS; end++) {
        if (log->slabs[end - 1])
            first = end;
        if (end - first < count)
            continue;
        if (!log_reach(log, (uint64_t)end * SLAB_SIZE))
            return 0;
        if (!take_row(log, first, count, mark)) {
            end = first++; /* another process came between */
            continue;
        }
        for (uint32_t known = log->slabs_end;
             known < end && !atomic_compare_exchange_weak(&log->slabs_end, &known, end);) {
        }
        log->slabs[first] = mark | SLAB_STARTS_ENTRY;
        log->claims++;
        return first;
    }
    return 0;
}

/* Processes may come and go faster than the launcher reads them. Not for ever, since it may be
 * gone.
 */
static void await_reclaiming(LogHeader *log)
{
    enum {
        POLL_MICROSECONDS = 1000,
        POLLS = 30000
    };
    uint32_t before = log->reclaimings;
    log->lacks_room = true;
    for (unsigned polls = 0; polls < POLLS && log->reclaimings - before < 2; polls++)
        usleep(POLL_MICROSECONDS);
}

uint32_t slabs_claim(LogHeader *log, uint32_t count)
{
    uint32_t first, releases = log->releases - 1;
    while (!(first = claim_lowest(log, count)) && !log->overflowed && releases != log->releases) {
        releases = log->releases;
        await_reclaiming(log);
    }
    return first;
}

uint32_t slabs_end(const LogHeader *log)
{
    uint32_t stated = log->slabs_end;
    return MIN(stated, LOG_SLABS);
}

void slabs_release(LogHeader *log, uint32_t writer, uint32_t first, uint32_t end)
{
    for (end = MIN(end, LOG_SLABS); first < end; first++) {
        uint32_t past = first;
        while (past < end && log->slabs[past] && slab_writer(log, past) == writer)
            past++;
        uint8_t *start = (uint8_t *)log + (size_t)first * SLAB_SIZE;
        size_t size = (size_t)(past - first) * SLAB_SIZE;
        if (!size || !log_reach(log, (uint64_t)past * SLAB_SIZE))
            continue;
        if (madvise(start, size, MADV_REMOVE)) /* sandboxed kernels lack it */
            memset(start, 0, size);
        while (first < past)
            log->slabs[first++] = 0;
    }
    log->releases++;
}
