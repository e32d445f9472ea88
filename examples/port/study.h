/* What the versions of both problems share. Each is run as PROGRAM SIZE STEPS [FILE]: it prints the
   milliseconds of a step, copies included, and saves its result in FILE. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double *doubles(size_t count)
{
    double *values = (double *)calloc(count, sizeof(double));
    if (!values) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return values;
}

/* The same values between `low` and `high` in every version. */
static inline double *random_doubles(size_t count, double low, double high)
{
    static unsigned state = 1;
    double *values = doubles(count);
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = low + (high - low) * (state >> 8) / (1 << 24);
    }
    return values;
}

static inline double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

typedef struct {
    int size, steps;
    const char *file;
    int is_trial;
} Request;

/* Indices are ints, which limits the size. */
static inline Request read_request(int argc, char **argv, int largest)
{
    Request request = {argc > 2 ? atoi(argv[1]) : 0, argc > 2 ? atoi(argv[2]) : 0,
                       argc > 3 ? argv[3] : NULL, 0};
    if (request.size < 1 || request.size > largest || request.steps < 1) {
        fprintf(stderr, "usage: %s SIZE STEPS [FILE], with a SIZE from 1 to %d\n", argv[0],
                largest);
        exit(2);
    }
    return request;
}

static inline int finish(Request request, double start, const double *result, size_t count)
{
    if (request.is_trial)
        return 0;
    printf("%.4f\n", (milliseconds() - start) / request.steps);
    FILE *file = request.file ? fopen(request.file, "wb") : NULL;
    if (request.file &&
        (!file || fwrite(result, sizeof *result, count, file) != count || fclose(file))) {
        perror(request.file);
        return 1;
    }
    return 0;
}

/* One step on other data comes first, to start the device or the threads. */
static inline int warm_up_and_run(int (*run)(Request), Request request)
{
    Request trial = {request.size, 1, NULL, 1};
    run(trial);
    return run(request);
}
