// What `warpsan selftest` computes. Every operation runs on all triples of a list of edge values.
#pragma once

constexpr int VALUES = 24, CASES = VALUES * VALUES * VALUES, BLOCK = 128;

// More values are alive at once than a thread has registers.
constexpr int CROWD = 300;

// The host copies this to __constant__ memory.
constexpr float TABLE[] = {1.5f, -4, 0.25f};

// name, what the kernel computes, and what the host counts.
#define OPERATIONS(X, T)                                                                           \
    X(T, add, a + b, born(a + b, {a, b}))                                                          \
    X(T, subtract_magnitude, a - fabs(b), born(a - std::fabs(b), {a, b}))                          \
    X(T, multiply, a *b, born(a *b, {a, b}))                                                       \
    X(T, multiply_by_constant, a *T(1.7), born(a *T(1.7), {a}))                                    \
    X(T, fused, fma(a, b, c), born(std::fma(a, b, c), {a, b, c}))                                  \
    X(T, chain, (a * b + c) * a, chain_births(born, a, b, c))                                      \
    X(T, divide, a / b, born(a / b, {a, b}, b == 0))                                               \
    X(T, divide_by_constant, a / T(0.3), born(a / T(0.3), {a}))                                    \
    X(T, divide_constant, 3 / b, born(3 / b, {b}, b == 0))                                         \
    X(T, reciprocal, 1 / a, born(1 / a, {a}, a == 0))                                              \
    X(T, root, sqrt(a), born(std::sqrt(a), {a}))                                                   \
    X(T, reciprocal_root, rsqrt(a), born(1 / std::sqrt(a), {a}, true))                             \
    X(T, logarithm, log(a), born(std::log(a), {a}, true))                                          \
    X(T, narrow, float(a), born(float(a), {a}))                                                    \
    X(T, tabled, a *T(table[i % 2] + table[2]), born(a *T(TABLE[i % 2] + TABLE[2]), {a}))           \
    X(T, by_pointer, pointers<T>[i % 2](a, b), born(i % 2 ? a * b : a + b, {a, b}))                \
    X(T, divergent, divergent(a, b, i), divergent_births(born, a, b, i))                           \
    X(T, crowded, crowded<T>(values, a, i), crowded_births(born, a, i))
