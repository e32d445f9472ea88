/* A program, a library or a fatbin, as far as the plain bytes of each entry. */
#include "cubin/fatbin.h"
#include "fuzz.h"

static void unpack(Job *job, void *entry)
{
    Bytes plain = code_unpack(job, entry);
    FUZZ_ASSERT(plain.size <= MAX_IMAGE_SIZE);
    if (plain.size)
        fputc(plain.data[0] ^ plain.data[plain.size - 1], fuzz_sink());
}

void fuzz(Job *job, Bytes input)
{
    CodeEntries entries = code_in_file(job, input);
    code_choose(&entries, (CodeTarget){90, true});
    VEC_EACH (entry, &entries) {
        size_t offset = (size_t)(entry->stored.data - input.data);
        FUZZ_ASSERT(offset <= input.size && entry->stored.size <= input.size - offset);
        Job own = {0};
        job_try(&own, unpack, entry);
        job_release(&own);
    }
}
