#pragma once

#include "scenario.cuh"

#include <vector>

// Device memory that starts as 1, 2, 3 and so on, or as given, and is never freed.
template <class T = float> struct Buffer {
    T *data;
    size_t count;

    static std::vector<T> counting(size_t length)
    {
        std::vector<T> values(length);
        for (size_t i = 0; i < length; i++)
            values[i] = T(i % 1000 + 1);
        return values;
    }

    explicit Buffer(size_t length) : Buffer(counting(length)) {}

    explicit Buffer(const std::vector<T> &values) : count(values.size())
    {
        OK(cudaMalloc(&data, count * sizeof(T)));
        OK(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
        OK(cudaDeviceSynchronize());
    }

    void set(size_t index, T value) const
    {
        OK(cudaMemcpy(data + index, &value, sizeof value, cudaMemcpyHostToDevice));
        OK(cudaDeviceSynchronize());
    }

    void print() const
    {
        std::vector<T> values(count);
        OK(cudaGetLastError());
        OK(cudaDeviceSynchronize());
        OK(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
        print_checksum(values.data(), count * sizeof(T));
    }
};

inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}
