/* A rank of a job, or a long run. Usage: job CUBIN STEP...
   A step is a kernel to launch, or one of the words in take_step(). STEP:N gives it a number, and
   under MPI, STEP@R is only for rank R. */
#include <cuda.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum {
    LANES = 32,
    WORDS = LANES * LANES
};

static const char *cubin;
static CUmodule module;
static CUdeviceptr data;
static float host[WORDS];

static void require(CUresult result)
{
    if (result)
        exit(90);
}

static void launch(const char *name, unsigned blocks, unsigned threads)
{
    CUfunction kernel;
    require(cuModuleGetFunction(&kernel, module, name));
    require(cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, NULL, (void *[]){&data}, NULL));
}

static void send(float value)
{
    for (size_t i = 0; i < WORDS; i++)
        host[i] = value;
    require(cuMemcpyHtoD(data, host, sizeof host));
}

static void fetch(void)
{
    require(cuMemcpyDtoH(host, data, sizeof host));
}

static void start(void)
{
    CUcontext context;
    require(cuDevicePrimaryCtxRetain(&context, 0));
    require(cuCtxSetCurrent(context));
    require(cuModuleLoad(&module, cubin));
    require(cuMemAlloc(&data, sizeof host));
    send(1);
}

static void restart(long times)
{
    for (long i = 0; i < times; i++) {
        launch("halve", 1, LANES);
        require(cuCtxSynchronize());
        require(cuDevicePrimaryCtxReset(0));
        start();
    }
}

/* Like training that keeps diverging: a birth, its spread, a copy to the host and a new buffer. */
static void soak(long launches)
{
    enum {
        ROUND = 100,
        SAID = 10000
    };
    for (long done = 0; done < launches; done += ROUND) {
        for (int i = 0; i < ROUND; i++)
            launch(i == ROUND - 10 ? "spoil" : "halve", 1, 1);
        fetch();
        require(cuMemFree(data));
        require(cuMemAlloc(&data, sizeof host));
        send(1);
        if ((done + ROUND) % SAID == 0)
            printf("%ld\n", done + ROUND);
    }
}

static void take_step(const char *name, long number)
{
    if (!strcmp(name, "soak")) {
        soak(number);
    } else if (!strcmp(name, "restart")) {
        restart(number);
    } else if (!strcmp(name, "reset") || !strcmp(name, "receive")) {
        send(strcmp(name, "reset") ? NAN : 1);
#ifdef WITH_MPI
    } else if (!strcmp(name, "reduce")) {
        fetch();
        MPI_Allreduce(MPI_IN_PLACE, host, WORDS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        require(cuMemcpyHtoD(data, host, sizeof host));
#endif
    } else if (!strcmp(name, "print")) {
        fetch();
        printf("%g\n", fabsf(host[0]));
    } else if (!strcmp(name, "sleep")) {
        require(cuCtxSynchronize());
        usleep((useconds_t)number * 1000);
    } else if (!strcmp(name, "wait")) {
        require(cuCtxSynchronize());
        getchar();
    } else if (!strcmp(name, "pid")) {
        printf("%d\n", getpid());
    } else if (!strcmp(name, "kill")) {
        require(cuCtxSynchronize());
        raise(SIGKILL);
    } else {
        for (long i = 0; i < number; i++)
            launch(name, strcmp(name, "race") ? 1 : 2, strcmp(name, "race") ? LANES : 1);
    }
}

int main(int argc, char **argv)
{
    int rank = 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    require(cuInit(0));
    cubin = argv[1];
    start();
    for (int i = 2; i < argc; i++) {
        const char *number = strchr(argv[i], ':'), *only = strchr(argv[i], '@');
        argv[i][strcspn(argv[i], ":@")] = '\0';
        if (!only || strtol(only + 1, NULL, 10) == rank)
            take_step(argv[i], number ? strtol(number + 1, NULL, 10) : 1);
    }
    require(cuCtxSynchronize());
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
