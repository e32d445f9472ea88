// expect: release at line 79; pairs line 47 with line 64
// expect: release at line 125; pairs line 121 with line 114
// One Barnes-Hut step: build an octree, weigh its cells from the leaves up, and find each body's
// acceleration. A new cell is hung into the tree without a fence, so another thread may descend
// into it before it is filled. A weighed cell is counted without one, so its parent may be weighed
// from old values.
#include "rounds.cuh"

#include <cmath>

constexpr int WARPS = 4, BODIES = BLOCKS * WARPS, CELLS = 2 * BODIES, DEPTH = 16;
constexpr float OPENING = 0.4f, SOFTENING = 0.01f;

struct Body {
    float at[3], mass;
};

// A child is nothing, a lock, a cell's number, or the complement of a body's. Cell 0 is the root,
// which is the cube from -1 to 1.
constexpr int EMPTY = 0, LOCKED = CELLS;

struct State {
    Line<int> last_cell;
    struct alignas(128) Cell {
        volatile int children[8];
        volatile float centre[3];
        volatile float weight[4]; // its moment along each axis, and its mass
        int parent;
    } cells[CELLS];
    int weighed_children[CELLS];
    float accelerations[BODIES][3];
};

__device__ int octant(const Body &body, const float *centre)
{
    return (body.at[0] > centre[0]) + 2 * (body.at[1] > centre[1]) + 4 * (body.at[2] > centre[2]);
}

// Makes the cell for one octant of `parent`, with the body that was there as its only child.
__device__ int split(State *tree, int parent, const float *centre, float half, int side,
                     const Body *bodies, int child)
{
    int cell = min(atomicAdd(&tree->last_cell.value, 1) + 1, CELLS - 1);
    float own[3];
    for (int axis = 0; axis < 3; axis++) {
        own[axis] = centre[axis] + (side >> axis & 1 ? half : -half) / 2;
        tree->cells[cell].centre[axis] = own[axis];
    }
    tree->cells[cell].parent = parent;
    tree->cells[cell].children[octant(bodies[~child], own)] = child;
    return cell;
}

// One thread of each warp inserts a body.
__global__ void build(const Body *bodies, State *tree)
{
    if (threadIdx.x % 32)
        return;
    int own = blockIdx.x * WARPS + threadIdx.x / 32, cell = 0;
    float half = 1;
    for (int depth = 0; depth < DEPTH; depth++, half /= 2) {
        float centre[3];
        for (int axis = 0; axis < 3; axis++)
            centre[axis] = tree->cells[cell].centre[axis];
        int side = octant(bodies[own], centre), child = LOCKED;
        volatile int *slot = &tree->cells[cell].children[side];
        for (int tries = 0; child == LOCKED && tries < PATIENCE; tries++) {
            child = *slot;
            if (child <= EMPTY && atomicCAS((int *)slot, child, child ? LOCKED : ~own) != child)
                child = LOCKED;
        }
        if (child == EMPTY || child == LOCKED)
            return;
        if (child < 0) {
            child = split(tree, cell, centre, half, side, bodies, child);
#ifdef FIXED
            __threadfence();
#endif
            *slot = child; // <- here
        }
#ifdef FIXED
        __threadfence();
#endif
        cell = child;
    }
}

__device__ bool is_cell(int child)
{
    return child > EMPTY && child < LOCKED;
}

__device__ int cells_in(const State *tree, int cell)
{
    int count = 0;
    for (int side = 0; side < 8; side++)
        count += is_cell(tree->cells[cell].children[side]);
    return count;
}

// A thread starts at each cell that holds only bodies. The last to reach a parent goes on with it.
__global__ void weigh(const Body *bodies, State *tree)
{
    int cell = threadIdx.x * BLOCKS + blockIdx.x;
    if (cell > tree->last_cell.value || cells_in(tree, cell))
        return;
    for (int depth = 0; depth <= DEPTH; depth++) {
        float weight[4] = {};
#pragma unroll 1
        for (int side = 0; side < 8; side++) {
            int child = tree->cells[cell].children[side];
            for (int i = 0; i < 4; i++) {
                if (is_cell(child))
                    weight[i] += tree->cells[child].weight[i];
                else if (child < 0)
                    weight[i] += bodies[~child].mass * (i < 3 ? bodies[~child].at[i] : 1);
            }
        }
        int parent = tree->cells[cell].parent, siblings = cells_in(tree, parent);
        for (int i = 0; i < 4; i++)
            tree->cells[cell].weight[i] = weight[i];
#ifdef FIXED
        __threadfence();
#endif
        if (!cell || atomicAdd(&tree->weighed_children[parent], 1) + 1 < siblings) // <- here
            return;
#ifdef FIXED
        __threadfence();
#endif
        cell = parent;
    }
}

__host__ __device__ float squared_distance(const Body &a, const Body &b)
{
    float sum = SOFTENING;
    for (int axis = 0; axis < 3; axis++)
        sum += (a.at[axis] - b.at[axis]) * (a.at[axis] - b.at[axis]);
    return sum;
}

__host__ __device__ void attract(const Body &body, const Body &other, float *acceleration)
{
    float squared = squared_distance(body, other), pull = other.mass / (squared * sqrtf(squared));
    for (int axis = 0; axis < 3; axis++)
        acceleration[axis] += pull * (other.at[axis] - body.at[axis]);
}

// A warp for each body, whose threads share the 64 grandchildren of the root.
__global__ void accelerate(const Body *bodies, State *tree)
{
    int own = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32, count = 0;
    struct {
        int child;
        float width;
    } stack[8 * DEPTH];
    int top = tree->cells[0].children[lane / 4];
    if (is_cell(top)) {
        stack[count++] = {tree->cells[top].children[lane % 4], 0.5f};
        stack[count++] = {tree->cells[top].children[lane % 4 + 4], 0.5f};
    } else if (lane % 4 == 0) {
        stack[count++] = {top, 1};
    }
    float sum[3] = {};
    for (int visits = 0; count && visits < 8 * CELLS; visits++) {
        auto [child, width] = stack[--count];
        if (child < 0)
            attract(bodies[own], bodies[~child], sum);
        if (!is_cell(child))
            continue;
        const volatile float *weight = tree->cells[child].weight;
        float mass = weight[3];
        Body whole = {{weight[0] / mass, weight[1] / mass, weight[2] / mass}, mass};
        if (width * width < OPENING * OPENING * squared_distance(bodies[own], whole))
            attract(bodies[own], whole, sum);
        else
            for (int side = 0; side < 8 && count < 8 * DEPTH; side++)
                stack[count++] = {tree->cells[child].children[side], width / 2};
    }
    for (int axis = 0; axis < 3; axis++)
        atomicAdd(&tree->accelerations[own][axis], sum[axis]);
}

int main(int argc, char **argv)
{
    static Body bodies[BODIES];
    static float exact[BODIES][3];
    float mass = 0;
    unsigned random = 1;
    for (Body &body : bodies) {
        for (float &coordinate : body.at)
            coordinate = ((random = random * 1664525 + 1013904223) >> 8) / float(1 << 23) - 1;
        mass += body.mass = 1 + (random >> 30);
    }
    for (int i = 0; i < BODIES; i++)
        for (const Body &other : bodies)
            attract(bodies[i], other, exact[i]);
    const Body *device_bodies = copy_to_device(bodies, BODIES);
    return run_rounds<State>(
        argc, argv, 1500,
        [&](State *tree) {
            build<<<BLOCKS, 32 * WARPS>>>(device_bodies, tree);
            weigh<<<BLOCKS, CELLS / BLOCKS>>>(device_bodies, tree);
            accelerate<<<BLOCKS, 32 * WARPS>>>(device_bodies, tree);
        },
        // Whole masses add up exactly. Accelerations are near the whole mass at distance 1.
        [&](const State &tree) {
            for (int i = 0; i < BODIES; i++)
                for (int axis = 0; axis < 3; axis++)
                    if (!(fabsf(tree.accelerations[i][axis] - exact[i][axis]) < 0.02f * mass))
                        return false;
            return tree.cells[0].weight[3] == mass;
        });
}
