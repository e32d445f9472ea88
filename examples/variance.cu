// The textbook formula for a variance cancels badly. For values that are nearly equal it can come
// out below zero, and the standard deviation is then NaN.
#include <cstdio>

constexpr int ROWS = 4, COLUMNS = 64;

__global__ void deviations(const float *table, float *result)
{
    const float *row = table + threadIdx.x * COLUMNS;
    float sum = 0, squares = 0;
    for (int i = 0; i < COLUMNS; i++) {
        sum += row[i];
        squares += row[i] * row[i];
    }
    float mean = sum / COLUMNS;
    result[threadIdx.x] = sqrtf(squares / COLUMNS - mean * mean);
}

int main()
{
    float table[ROWS][COLUMNS], result[ROWS], *memory;
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < COLUMNS; i++)
            table[row][i] = row == 2 ? 1000.1f : float(i % (row + 2));
    cudaMalloc(&memory, sizeof table + sizeof result);
    cudaMemcpy(memory, table, sizeof table, cudaMemcpyHostToDevice);
    deviations<<<1, ROWS>>>(memory, memory + ROWS * COLUMNS);
    if (cudaGetLastError() ||
        cudaMemcpy(result, memory + ROWS * COLUMNS, sizeof result, cudaMemcpyDeviceToHost))
        return 1;
    printf("%g %g %g %g\n", result[0], result[1], result[2], result[3]);
}
