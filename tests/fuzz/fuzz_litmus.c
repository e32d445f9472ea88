/* A litmus file, as far as its PTX and the printing of an outcome. */
#include "fuzz.h"
#include "litmus/kernels.h"
#include "litmus/parse.h"
#include "litmus/print.h"
#include "report/render/text/measurements.h"

#include <string.h>

void fuzz(Job *job, Bytes input)
{
    uint8_t *text = memcpy(job_alloc(job, input.size + 1, 1), input.data, input.size);
    Test test = parse_test(job, (Bytes){text, input.size});
    test.file = "input";
    const Plan *plan = plan_test(job, &test);
    Outcomes histogram = {plan->skipped};
    if (!plan->skipped) {
        write_kernels(job, &test, plan, &(Shape){2, 32, 1, .pauses = input.size % 2});
        outcomes_add(job, &histogram, &test, (int32_t[MAX_VARIABLES]){1});
    }
    json_t *entry = outcomes_json(job, &test, &histogram);
    FUZZ_ASSERT(entry);
    litmus_write_test(fuzz_sink(), entry);
    json_decref(entry);
}
