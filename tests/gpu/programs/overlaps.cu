// Pairs of launches that overlap natively. Each scenario prints in how many rounds the second
// kernel found the first one running, and fails if a dependent launch missed what it waited for.
#include "buffer.cuh"

constexpr int ROUNDS = 200;

struct Meeting {
    volatile int is_running, met, result, missed;
};

__device__ unsigned long long now()
{
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// Both kernels of a pair do this, so either may start first.
__global__ void stay(Meeting *meeting, int microseconds, int round)
{
    int *count = const_cast<int *>(&meeting->is_running);
    if (atomicAdd(count, 1))
        atomicAdd(const_cast<int *>(&meeting->met), 1);
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
    for (auto end = now() + 1000ull * microseconds; now() < end;) {
    }
    meeting->result = round;
    atomicSub(count, 1);
}

__global__ void depend(Meeting *meeting, int round)
{
    meeting->met += meeting->is_running;
    asm volatile("griddepcontrol.wait;" ::: "memory");
    meeting->missed += meeting->result != round;
}

template <class Round> void count_meetings(Round round)
{
    Buffer<int> words(std::vector<int>(sizeof(Meeting) / sizeof(int)));
    for (int number = 1; number <= ROUNDS; number++) {
        round(reinterpret_cast<Meeting *>(words.data), number);
        OK(cudaGetLastError());
        OK(cudaDeviceSynchronize());
    }
    Meeting meeting;
    OK(cudaMemcpy(&meeting, words.data, sizeof meeting, cudaMemcpyDeviceToHost));
    printf("%d of %d\n", meeting.met, ROUNDS);
    OK(meeting.missed);
}

void in_streams(int microseconds)
{
    cudaStream_t first = new_stream(), second = new_stream();
    count_meetings([&](Meeting *meeting, int round) {
        stay<<<1, 1, 0, first>>>(meeting, microseconds, round);
        stay<<<1, 1, 0, second>>>(meeting, microseconds, round);
    });
}

void long_launches()
{
    in_streams(300);
}

void short_launches()
{
    in_streams(15);
}

// The launch whose stress is next in line cannot begin yet, and must not hold up the other.
void behind_a_copy()
{
    constexpr size_t SIZE = 8 << 20;
    cudaStream_t copying = new_stream(), first = new_stream(), second = new_stream();
    Buffer<char> target(SIZE);
    Buffer<int> unwatched(std::vector<int>(sizeof(Meeting) / sizeof(int)));
    void *source;
    OK(cudaMallocHost(&source, SIZE));
    count_meetings([&](Meeting *meeting, int round) {
        OK(cudaMemcpyAsync(target.data, source, SIZE, cudaMemcpyHostToDevice, copying));
        stay<<<1, 1, 0, copying>>>(reinterpret_cast<Meeting *>(unwatched.data), 1, round);
        stay<<<1, 1, 0, first>>>(meeting, 100, round);
        stay<<<1, 1, 0, second>>>(meeting, 100, round);
    });
}

void replays()
{
    cudaStream_t streams[] = {new_stream(), new_stream()};
    cudaGraphExec_t execs[2] = {};
    count_meetings([&](Meeting *meeting, int round) {
        for (int i = 0; i < 2; i++) {
            if (!execs[i]) {
                cudaGraph_t graph;
                OK(cudaStreamBeginCapture(streams[i], cudaStreamCaptureModeGlobal));
                stay<<<1, 1, 0, streams[i]>>>(meeting, 100, round);
                OK(cudaStreamEndCapture(streams[i], &graph));
                OK(cudaGraphInstantiate(&execs[i], graph));
            }
            OK(cudaGraphLaunch(execs[i], streams[i]));
        }
    });
}

void dependent()
{
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 1, 0, new_stream(), &early, 1};
    count_meetings([&](Meeting *meeting, int round) {
        stay<<<1, 1, 0, config.stream>>>(meeting, 300, round);
        OK(cudaLaunchKernelEx(&config, depend, meeting, round));
    });
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(long_launches), SCENARIO(short_launches), SCENARIO(behind_a_copy),
                         SCENARIO(replays), SCENARIO(dependent)});
}
