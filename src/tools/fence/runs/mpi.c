#include "tools/fence/runs/mpi.h"

#include "base/inert.h"
#include "base/shell.h"
#include "cli/cli.h"
#include "report/document/secrets.h"

#include <stdlib.h>

typedef struct {
    const char *variable, *launcher;
    bool is_size;
} Sign;

static const Sign signs[] = {
    {"OMPI_COMM_WORLD_SIZE", "mpirun", true},
    {"MV2_COMM_WORLD_SIZE", "mpirun", true},
    {"FLUX_JOB_SIZE", "flux run", true},
    {"SLURM_STEP_NUM_TASKS", "srun", true},
    {"PMI_SIZE", "mpiexec", true},
    {"PALS_RANKID", "mpiexec", false},
    {"PMIX_RANK", "mpirun", false},
};

static long size_in(const Sign *sign)
{
    const char *value = getenv(sign->variable);
    return value && sign->is_size ? strtol(value, NULL, 10) : 0;
}

/* An interactive shell under Slurm is a step of one task, and may have the others' signs too. */
static const Sign *find_sign(void)
{
    const Sign *first = NULL;
    for (const Sign *sign = signs; sign < signs + COUNT(signs); sign++) {
        if (size_in(sign) > 1)
            return sign;
        if (!first && getenv(sign->variable))
            first = sign;
    }
    return first && !strncmp(first->launcher, "mpi", strlen("mpi")) ? first : NULL;
}

void refuse_within_mpi(char *const *words, char *const *program)
{
    const Sign *sign = find_sign();
    if (!sign)
        return;
    setvbuf(stderr, NULL, _IOFBF, 0); /* all ranks write at once */
    fprintf(stderr,
            "warpsan: fence runs the program many times, which one rank cannot do alone (%s is "
            "set).\nPut it around the launcher instead, with the launcher's own options:\n"
            "    warpsan",
            sign->variable);
    Job job = {0};
    char **shown = secrets_mask(&job, words);
    for (; *words; words++) {
        if (words == program && size_in(sign))
            fprintf(stderr, " %s -n %ld", sign->launcher, size_in(sign));
        else if (words == program)
            fprintf(stderr, " %s -n RANKS", sign->launcher);
        print_inert(stderr, " %s", shell_quote(&job, *shown++));
    }
    fputc('\n', stderr);
    job_release(&job);
    exit(EXIT_WRONG_CALL);
}
