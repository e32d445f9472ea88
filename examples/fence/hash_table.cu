// expect: release at line 46; pairs line 42 with line 40
// A hash table with a chain and a lock for each bucket. An insertion unlocks without a fence, so
// the next one may link its entry to an old head, and entries drop out of the chain.
#include "rounds.cuh"

constexpr int WARPS = 4, KEYS = BLOCKS * WARPS, BUCKETS = 8;

// Entries are numbered from 1, and 0 ends a chain.
struct State {
    Line<int> locks[BUCKETS];
    Line<volatile int> heads[BUCKETS];
    struct {
        unsigned key;
        int next;
    } entries[KEYS + 1];
};

__host__ __device__ unsigned key_of(int entry)
{
    return entry * 2654435761u;
}

__host__ __device__ int bucket_of(unsigned key)
{
    return (key >> 16) % BUCKETS;
}

// One thread of each warp inserts a key.
__global__ void insert(State *table)
{
    if (threadIdx.x % 32)
        return;
    int entry = 1 + blockIdx.x * WARPS + threadIdx.x / 32, bucket = bucket_of(key_of(entry));
    int *lock = &table->locks[bucket].value;
    for (int tries = 0; atomicCAS(lock, 0, 1) && tries < PATIENCE; tries++) {
    }
#ifdef FIXED
    __threadfence();
#endif
    int next = table->heads[bucket].value;
    table->entries[entry] = {key_of(entry), next};
    table->heads[bucket].value = entry;
#ifdef FIXED
    __threadfence();
#endif
    atomicExch(lock, 0); // <- here
}

bool holds_every_key(const State &table)
{
    int found = 0;
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        for (int at = table.heads[bucket].value; at; at = table.entries[at].next)
            if (table.entries[at].key != key_of(at) || bucket_of(key_of(at)) != bucket ||
                ++found > KEYS)
                return false;
    return found == KEYS;
}

int main(int argc, char **argv)
{
    return run_rounds<State>(
        argc, argv, 3000, [](State *table) { insert<<<BLOCKS, 32 * WARPS>>>(table); },
        holds_every_key);
}
