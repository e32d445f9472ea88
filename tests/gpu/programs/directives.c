/* The same loops for OpenACC and for OpenMP. With an argument, it plants a NaN, with two
   also a race, and stops. */
// NOLINTBEGIN(clang-diagnostic-unknown-pragmas)
#include <math.h>
#include <stdio.h>

enum {
    SIDE = 64,
    COUNT = SIDE * SIDE
};

static float in[COUNT], out[COUNT];

static void roots(float shift)
{
#pragma acc parallel loop gang vector vector_length(128) copyin(in) copyout(out)
#pragma omp target teams distribute parallel for simd map(to : in) map(from : out)
    for (int i = 0; i < COUNT; i++)
        out[i] = sqrtf(in[i] - shift) + logf(in[i]) + expf(-in[i] / COUNT); // planted
}

/* Each lane has a row. */
static void add_rows(void)
{
#pragma acc parallel loop gang vector num_gangs(1) vector_length(32) copyin(in) copy(out) // acc
#pragma omp target simd map(to : in) map(out)                                             // omp
    for (int row = 0; row < SIDE; row++)
        for (int i = 0; i < SIDE; i++)
            out[row * SIDE + i] += (float)i + in[i]; // strided
}

static double total(void)
{
    double sum = 0;
#pragma acc parallel loop gang vector vector_length(128) copyin(out) reduction(+ : sum)
#pragma omp target teams distribute parallel for map(to : out) reduction(+ : sum) // lone
    for (int i = 0; i < COUNT; i++)
        sum += floorf(out[i]);
    return sum;
}

static int count_carelessly(void)
{
    int count = 0;
#pragma omp target teams distribute parallel for map(count)
    for (int i = 0; i < COUNT; i++)
        count += i; // racy
    return count;
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < COUNT; i++)
        in[i] = (float)i + 1;
    roots(argc > 1 ? 1.5F : 0);
    if (argc > 2)
        printf("%d\n", count_carelessly());
    if (argc > 1)
        return printf("%s\n", isnan(out[0]) ? "nan" : "finite") < 0;
    for (int step = 0; step < 3; step++)
        add_rows();
    return printf("%.3g\n", total()) < 0;
}
// NOLINTEND(clang-diagnostic-unknown-pragmas)
