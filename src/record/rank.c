#include "record/rank.h"

#include "base/job.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Starter starter;
    const char *rank, *size;
    const char *proof; /* it must be set too, unless null */
} Sign;

/* A container may set RANK for a whole node, so it counts first only beside LOCAL_RANK. */
static const Sign signs[] = {
    {STARTER_TORCHRUN, "RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {STARTER_OPEN_MPI, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {STARTER_MVAPICH, "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {STARTER_PMI, "PMI_RANK", "PMI_SIZE"},
    {STARTER_PMI, "PALS_RANKID"},
    {STARTER_FLUX, "FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {STARTER_SLURM, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS"},
    {STARTER_PMI, "PMIX_RANK"},
    {STARTER_SLURM, "SLURM_PROCID", "SLURM_NTASKS"},
    {STARTER_BY_HAND, "RANK", "WORLD_SIZE", "WORLD_SIZE"},
};

/* -1 if it is not set to a number up to MOST_RANKS. */
static long number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    if (!text || *text < '0' || *text > '9')
        return -1;
    char *end;
    long value = strtol(text, &end, 10);
    return *end || value > MOST_RANKS ? -1 : value;
}

/* A batch script, or a step of one task, has the count of the whole allocation in SLURM_NTASKS. */
static bool is_slurms_only_task(void)
{
    const char *kind = getenv("ENVIRONMENT");
    long tasks = number_in("SLURM_STEP_NUM_TASKS");
    return tasks == 1 ||
           (tasks < 0 && number_in("SLURM_PROCID") == 0 && kind && !strcmp(kind, "BATCH"));
}

/* Its launcher sets no RANK. Beyond the first node, the number of devices on each must be known. */
static JobRank rank_under_lightning(void)
{
    long local = number_in("LOCAL_RANK"), node = number_in("NODE_RANK");
    long size = number_in("WORLD_SIZE"), devices = node ? number_in("LOCAL_WORLD_SIZE") : size;
    if (local < 0 || node < 0 || size < 2 || local >= devices || node * devices + local >= size)
        return (JobRank){0};
    return (JobRank){STARTER_FRAMEWORK, (uint32_t)(node * devices + local), (uint32_t)size};
}

static JobRank rank_from_variables(void)
{
    bool is_alone = false; /* so a sign without a size says nothing new */
    for (const Sign *sign = signs; sign < signs + COUNT(signs); sign++) {
        long number = number_in(sign->rank), size = number_in(sign->size);
        if (number < 0 || number == MOST_RANKS || (sign->proof && !getenv(sign->proof)))
            continue;
        /* Flux may itself run under Slurm, whose variables then say nothing of this job. */
        if (sign->starter == STARTER_FLUX && size == 1)
            break;
        if (!number && (size == 1 || (sign->starter == STARTER_SLURM && is_slurms_only_task())))
            is_alone = true;
        else if (number || size > 1 || !is_alone)
            return (JobRank){sign->starter, (uint32_t)number, size > number ? (uint32_t)size : 0};
    }
    return rank_under_lightning();
}

static JobRank frameworks;

void rank_take_from_framework(uint32_t number, uint32_t size)
{
    if (size > 1 && size <= MOST_RANKS && number < size)
        frameworks = (JobRank){STARTER_FRAMEWORK, number, size};
}

/* Where the two agree, the framework has read the variables of a launcher. */
JobRank rank_from_environment(void)
{
    JobRank rank = rank_from_variables();
    bool agrees = rank.starter && rank.number == frameworks.number &&
                  (!rank.size || rank.size == frameworks.size);
    return frameworks.starter && !agrees ? frameworks : rank;
}

bool rank_is_told_by(JobRank rank, const char *variable)
{
    static const char *const on_one_node[][2] = {
        {"LOCAL_RANK", "LOCAL_WORLD_SIZE"},
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    };
    bool is_unique = false;
    for (const Sign *sign = signs; sign < signs + COUNT(signs); sign++)
        is_unique |=
            !strcmp(variable, sign->rank) &&
            (sign->starter == rank.starter || !sign->size || number_in(sign->size) == rank.size);
    for (size_t i = 0; i < COUNT(on_one_node); i++)
        is_unique |=
            !strcmp(variable, on_one_node[i][0]) && number_in(on_one_node[i][1]) == rank.size;
    return is_unique && number_in(variable) == rank.number;
}

uint32_t rank_restarts(void)
{
    return (uint32_t)(MAX(number_in("TORCHELASTIC_RESTART_COUNT"), 0) +
                      MAX(number_in("SLURM_RESTART_COUNT"), 0));
}
