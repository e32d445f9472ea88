#include "tools/hang/findings/schedule.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LONGEST_LIST = 1 << 22
};

static size_t run_length(const Indices *list, size_t at, uint32_t stride)
{
    size_t length = 1;
    while (at + length < list->count &&
           list->items[at + length] == list->items[at] + stride * length)
        length++;
    return length;
}

static void append_list(Job *job, Buffer *out, const Indices *list)
{
    buffer_append(job, out, "/", 1);
    for (size_t at = 0, length; at < list->count; at += length) {
        size_t same = run_length(list, at, 0), rising = run_length(list, at, 1);
        length = MAX(same, rising);
        const char *item = job_format(job, "%s%u", at ? "," : "", list->items[at]);
        if (length > 1)
            item = job_format(job, "%s%c%zu", item, same > 1 ? 'x' : '-',
                              same > 1 ? same : list->items[at + rising - 1]);
        buffer_append(job, out, item, strlen(item));
    }
}

const char *schedule_text(Job *job, const Schedule *schedule)
{
    Buffer out = {0};
    append_list(job, &out, &schedule->points);
    append_list(job, &out, &schedule->prefix);
    append_list(job, &out, &schedule->cycle);
    return job_format(job, "%" PRIu64 "%.*s", schedule->launch, (int)out.count, out.items);
}

static bool read_number(const char **text, uint64_t *number, uint64_t largest)
{
    if (**text < '0' || **text > '9')
        return false;
    *number = strtoull(*text, (char **)text, 10);
    return *number <= largest;
}

static bool read_list(Job *job, const char **text, Indices *list)
{
    if (*(*text)++ != '/')
        return false;
    while (**text && **text != '/') {
        uint64_t first, second = 1;
        if ((list->count && *(*text)++ != ',') || !read_number(text, &first, UINT32_MAX))
            return false;
        bool rises = **text == '-', has_second = rises || **text == 'x';
        *text += has_second;
        if (has_second && !read_number(text, &second, UINT32_MAX))
            return false;
        uint64_t count = rises ? second - first + 1 : second;
        if (!count || count > LONGEST_LIST - list->count)
            return false;
        for (uint64_t i = 0; i < count; i++)
            *VEC_ADD(job, list) = (uint32_t)(first + rises * i);
    }
    return true;
}

bool schedule_read(Job *job, const char *text, Schedule *schedule)
{
    *schedule = (Schedule){0};
    return read_number(&text, &schedule->launch, INT64_MAX) &&
           read_list(job, &text, &schedule->points) && read_list(job, &text, &schedule->prefix) &&
           read_list(job, &text, &schedule->cycle) && !*text;
}
