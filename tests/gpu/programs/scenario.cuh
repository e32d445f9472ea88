// What the test programs share. Each runs the scenario that its argument names, and prints what
// must be the same with and without the tool. A comment "birth NAME" marks an expected line.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#define OK(call)                                                                                   \
    do {                                                                                           \
        if (int error = (call)) {                                                                  \
            fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, error);                       \
            exit(90);                                                                              \
        }                                                                                          \
    } while (0)

constexpr float HUGE_FLOAT = 3e38f;

struct Scenario {
    const char *name;
    void (*run)();
};

#define SCENARIO(name)                                                                             \
    Scenario                                                                                       \
    {                                                                                              \
#name, name                                                                                \
    }

inline int run_scenario(int argc, char **argv, std::initializer_list<Scenario> scenarios)
{
    for (const Scenario &scenario : scenarios) {
        if (argc == 2 && !strcmp(argv[1], scenario.name)) {
            scenario.run();
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 91;
}

inline void print_checksum(const void *data, size_t size)
{
    unsigned long long sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ static_cast<const unsigned char *>(data)[i]) * 0x100000001b3;
    printf("checksum %016llx\n", sum);
}
