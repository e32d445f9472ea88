#include "litmus/source.h"

#include "base/inert.h"
#include "base/text_file.h"
#include "litmus/parse.h"

#include <errno.h>

#define TWO_BLOCKS "{ x=0; y=0; } P0@cta 0,gpu 0 | P1@cta 1,gpu 0 ;"

static const struct {
    const char *name, *text;
} built_in[BUILT_IN_TESTS] = {
    {"MP", "PTX message passing\n" TWO_BLOCKS /**/
           "st.relaxed.gpu x, 1 | ld.relaxed.gpu r0, y ;"
           "st.relaxed.gpu y, 1 | ld.relaxed.gpu r1, x ;"
           "exists (P1:r0 == 1 /\\ P1:r1 == 0)"},
    {"LB", "PTX load buffering\n" TWO_BLOCKS /**/
           "ld.relaxed.gpu r0, x | ld.relaxed.gpu r0, y ;"
           "st.relaxed.gpu y, 1  | st.relaxed.gpu x, 1  ;"
           "exists (P0:r0 == 1 /\\ P1:r0 == 1)"},
    {"SB", "PTX store buffering\n" TWO_BLOCKS /**/
           "st.relaxed.gpu x, 1  | st.relaxed.gpu y, 1  ;"
           "ld.relaxed.gpu r0, y | ld.relaxed.gpu r0, x ;"
           "exists (P0:r0 == 0 /\\ P1:r0 == 0)"},
};

/* The messages continue "FILE:". */
static Bytes read_text(Job *job, const char *path)
{
    Bytes text;
    int error = text_file_read(job, path, MAX_FILE_SIZE, &text);
    for (size_t i = 0; error == ENOENT && i < COUNT(built_in); i++)
        if (!strcmp(path, built_in[i].name))
            return (Bytes){(const uint8_t *)built_in[i].text, strlen(built_in[i].text)};
    if (error == EFBIG)
        fail(job, REASON_INTERNAL, " a litmus file has at most %d KiB", MAX_FILE_SIZE >> 10);
    if (error)
        fail(job, REASON_INTERNAL, " %s", strerror(error));
    return text;
}

const char *built_in_name(size_t number)
{
    return built_in[number].name;
}

Test built_in_test(Job *job, size_t number)
{
    const char *text = built_in[number].text;
    Test test = parse_test(job, (Bytes){(const uint8_t *)text, strlen(text)});
    test.file = built_in[number].name;
    return test;
}

static void load(Job *job, void *argument)
{
    Test *test = argument;
    const char *file = test->file;
    *test = parse_test(job, read_text(job, file));
    test->file = file;
}

bool load_test(Job *job, const char *file, Test *test)
{
    test->file = file;
    if (job_try(job, load, test))
        return true;
    fputs("warpsan: ", stderr);
    write_inert(stderr, file);
    print_inert(stderr, ":%s\n", job->failure.message);
    return false;
}
