/* Usage: fuzz-NAME FILE...  Stands in for libFuzzer in the other builds. Each file must be
   accepted, since a seed that is refused leads the fuzzer nowhere. A few damaged copies of it
   follow. */
#include "base/text_file.h"
#include "fuzz.h"

#include <stdlib.h>

enum {
    DAMAGED_COPIES = 20
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        Job job = {0};
        Bytes seed;
        FUZZ_ASSERT(!text_file_read(&job, argv[i], INT32_MAX, &seed) && seed.size);
        puts(argv[i]);
        fflush(stdout);
        fuzz(&job, seed);
        for (unsigned round = 0; round < DAMAGED_COPIES; round++) {
            uint8_t *copy = job_copy(&job, seed.data, seed.size);
            for (unsigned faults = 0; faults <= round % 4; faults++)
                copy[(size_t)lrand48() % seed.size] = (uint8_t)lrand48();
            LLVMFuzzerTestOneInput(copy, seed.size);
        }
        job_release(&job);
    }
    return argc < 2;
}
