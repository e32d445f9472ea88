// Thrust's and CUB's kernels, against the host's own algorithms.
#include "scenario.cuh"

#include <algorithm>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <random>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <vector>

constexpr int COUNT = 50001, LIMIT = 1000;

struct Data {
    std::vector<int> host;
    thrust::device_vector<int> device;

    Data() : host(COUNT)
    {
        std::mt19937 random(1);
        for (int &value : host)
            value = random() % LIMIT;
        device = host;
    }
};

void expect_equal(const thrust::device_vector<int> &device, const std::vector<int> &host)
{
    std::vector<int> copied(device.size());
    thrust::copy(device.begin(), device.end(), copied.begin());
    OK(copied != host);
}

template <class Call> void with_storage(Call call)
{
    void *storage;
    size_t size = 0;
    OK(call(nullptr, size));
    OK(cudaMalloc(&storage, size));
    OK(call(storage, size));
}

void thrust_sort()
{
    Data data;
    thrust::sort(data.device.begin(), data.device.end());
    std::sort(data.host.begin(), data.host.end());
    expect_equal(data.device, data.host);
}

void thrust_reduce()
{
    Data data;
    OK(thrust::reduce(data.device.begin(), data.device.end()) !=
       std::reduce(data.host.begin(), data.host.end()));
}

void thrust_scan()
{
    Data data;
    thrust::inclusive_scan(data.device.begin(), data.device.end(), data.device.begin());
    std::inclusive_scan(data.host.begin(), data.host.end(), data.host.begin());
    expect_equal(data.device, data.host);
}

void cub_scan()
{
    Data data;
    with_storage([&](void *storage, size_t &size) {
        return cub::DeviceScan::ExclusiveSum(storage, size, data.device.data().get(), COUNT);
    });
    std::exclusive_scan(data.host.begin(), data.host.end(), data.host.begin(), 0);
    expect_equal(data.device, data.host);
}

void cub_histogram()
{
    constexpr int BINS = 100;
    Data data;
    thrust::device_vector<int> counts(BINS);
    with_storage([&](void *storage, size_t &size) {
        return cub::DeviceHistogram::HistogramEven(storage, size, data.device.data().get(),
                                                   counts.data().get(), BINS + 1, 0, LIMIT, COUNT);
    });
    std::vector<int> expected(BINS);
    for (int value : data.host)
        expected[value * BINS / LIMIT]++;
    expect_equal(counts, expected);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(thrust_sort), SCENARIO(thrust_reduce), SCENARIO(thrust_scan),
                         SCENARIO(cub_scan), SCENARIO(cub_histogram)});
}
