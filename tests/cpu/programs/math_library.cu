// Calls the functions of CUDA's math library, each with a kernel that loads its arguments and one
// that is passed them. Without arguments it lists the kernels, with their formats and signatures.
// Given a file of lines "KERNEL A B C", it makes one launch for each and prints the result.
#include "scenario.cuh"

#include <map>
#include <string>

// A signature has x for a real argument, n for an order and e for an exponent.
#define CALL_(f) f("")
#define CALL_x(f) f(a)
#define CALL_xx(f) f(a, b)
#define CALL_xxx(f) f(a, b, c)
#define CALL_nx(f) f(int(a), b)
#define CALL_xe(f) f(a, int(b))

// Those that take pointers, in the form of the others.
#define WITHOUT_POINTERS(T, f)                                                                     \
    __device__ T fraction_of_frexp##f(T a) { int exponent; return frexp##f(a, &exponent); }        \
    __device__ T fraction_of_modf##f(T a) { T whole; return modf##f(a, &whole); }                  \
    __device__ T whole_of_modf##f(T a) { T whole; return modf##f(a, &whole), whole; }              \
    __device__ T rest_of_remquo##f(T a, T b) { int quotient; return remquo##f(a, b, &quotient); }  \
    __device__ T sum_of_sincos##f(T a) { T s, c; return sincos##f(a, &s, &c), s + c; }             \
    __device__ T sum_of_sincospi##f(T a) { T s, c; return sincospi##f(a, &s, &c), s + c; }         \
    __device__ T vector_norm##f(T a, T b, T c) { T v[] = {a, b, c}; return norm##f(3, v); }        \
    __device__ T vector_rnorm##f(T a, T b, T c) { T v[] = {a, b, c}; return rnorm##f(3, v); }
WITHOUT_POINTERS(float, f)
WITHOUT_POINTERS(double, )
__device__ float sum_of_fast_sincosf(float a) { float s, c; return __sincosf(a, &s, &c), s + c; }

#define BOTH(name, signature) EACH(float, name##f, signature) EACH(double, name, signature)
#define SINGLE(name, signature) EACH(float, name, signature)
#define ROUNDED(T, name, signature)                                                                \
    EACH(T, name##_rn, signature) EACH(T, name##_rz, signature)                                    \
    EACH(T, name##_ru, signature) EACH(T, name##_rd, signature)

#define FUNCTIONS                                                                                  \
    BOTH(acos, x) BOTH(acosh, x) BOTH(asin, x) BOTH(asinh, x) BOTH(atan, x) BOTH(atan2, xx)        \
    BOTH(atanh, x) BOTH(cbrt, x) BOTH(ceil, x) BOTH(copysign, xx) BOTH(cos, x) BOTH(cosh, x)       \
    BOTH(cospi, x) BOTH(cyl_bessel_i0, x) BOTH(cyl_bessel_i1, x) BOTH(erf, x) BOTH(erfc, x)        \
    BOTH(erfcinv, x) BOTH(erfcx, x) BOTH(erfinv, x) BOTH(exp, x) BOTH(exp10, x) BOTH(exp2, x)      \
    BOTH(expm1, x) BOTH(fabs, x) BOTH(fdim, xx) BOTH(floor, x) BOTH(fma, xxx) BOTH(fmax, xx)       \
    BOTH(fmin, xx) BOTH(fmod, xx) BOTH(hypot, xx) BOTH(j0, x) BOTH(j1, x) BOTH(jn, nx)             \
    BOTH(ldexp, xe) BOTH(lgamma, x) BOTH(log, x) BOTH(log10, x) BOTH(log1p, x) BOTH(log2, x)       \
    BOTH(logb, x) BOTH(nan, ) BOTH(nearbyint, x) BOTH(nextafter, xx) BOTH(norm3d, xxx)             \
    BOTH(normcdf, x) BOTH(normcdfinv, x) BOTH(pow, xx) BOTH(rcbrt, x) BOTH(remainder, xx)          \
    BOTH(rhypot, xx) BOTH(rint, x) BOTH(rnorm3d, xxx) BOTH(round, x) BOTH(rsqrt, x)                \
    BOTH(scalbln, xe) BOTH(scalbn, xe) BOTH(sin, x) BOTH(sinh, x) BOTH(sinpi, x) BOTH(sqrt, x)     \
    BOTH(tan, x) BOTH(tanh, x) BOTH(tgamma, x) BOTH(trunc, x) BOTH(y0, x) BOTH(y1, x) BOTH(yn, nx) \
    BOTH(fraction_of_frexp, x) BOTH(fraction_of_modf, x) BOTH(whole_of_modf, x)                    \
    BOTH(rest_of_remquo, xx) BOTH(sum_of_sincos, x) BOTH(sum_of_sincospi, x)                       \
    BOTH(vector_norm, xxx) BOTH(vector_rnorm, xxx)                                                 \
    SINGLE(fdividef, xx) SINGLE(__fdividef, xx) SINGLE(__cosf, x) SINGLE(__exp10f, x)              \
    SINGLE(__expf, x) SINGLE(__frsqrt_rn, x) SINGLE(__log10f, x) SINGLE(__log2f, x)                \
    SINGLE(__logf, x) SINGLE(__powf, xx) SINGLE(__saturatef, x) SINGLE(__sinf, x)                  \
    SINGLE(__tanf, x) SINGLE(__tanhf, x) SINGLE(sum_of_fast_sincosf, x)                            \
    ROUNDED(float, __fadd, xx) ROUNDED(float, __fsub, xx) ROUNDED(float, __fmul, xx)               \
    ROUNDED(float, __fdiv, xx) ROUNDED(float, __frcp, x) ROUNDED(float, __fsqrt, x)                \
    ROUNDED(float, __fmaf, xxx) ROUNDED(float, __fmaf_ieee, xxx)                                   \
    ROUNDED(double, __dadd, xx) ROUNDED(double, __dsub, xx) ROUNDED(double, __dmul, xx)            \
    ROUNDED(double, __ddiv, xx) ROUNDED(double, __drcp, x) ROUNDED(double, __dsqrt, x)             \
    ROUNDED(double, __fma, xxx)

#define EACH(T, name, signature)                                                                   \
    extern "C" __global__ void loaded_##name(T *result, const T *arguments)                        \
    {                                                                                              \
        [[maybe_unused]] T a = arguments[0], b = arguments[1], c = arguments[2];                   \
        *result = CALL_##signature(name);                                                          \
    }                                                                                              \
    extern "C" __global__ void passed_##name(T *result, T a, T b, T c)                             \
    {                                                                                              \
        *result = CALL_##signature(name);                                                          \
    }
FUNCTIONS
#undef EACH

struct Kernel {
    const void *function;
    bool is_double, loads;
    const char *signature;
};

// The buffer is never freed, so no two launches share an address.
template <class T> static double call(const Kernel &kernel, const double *given)
{
    T values[] = {0, T(given[0]), T(given[1]), T(given[2])}, *result;
    OK(cudaMalloc(&result, sizeof values));
    OK(cudaMemcpy(result, values, sizeof values, cudaMemcpyHostToDevice));
    T *arguments = result + 1;
    void *loaded[] = {&result, &arguments}, *passed[] = {&result, values + 1, values + 2, values + 3};
    OK(cudaLaunchKernel(kernel.function, 1, 1, kernel.loads ? loaded : passed));
    OK(cudaMemcpy(values, result, sizeof *result, cudaMemcpyDeviceToHost));
    return values[0];
}

int main(int argc, char **argv)
{
#define EACH(T, name, signature)                                                                   \
    {"loaded_" #name, {(const void *)loaded_##name, sizeof(T) == 8, true, #signature}},            \
    {"passed_" #name, {(const void *)passed_##name, sizeof(T) == 8, false, #signature}},
    static const std::pair<const char *, Kernel> list[] = {FUNCTIONS};
    if (argc == 1) {
        for (auto &[name, kernel] : list)
            printf("%s,%s,%s\n", name, kernel.is_double ? "f64" : "f32", kernel.signature);
        return 0;
    }
    const std::map<std::string, Kernel> kernels(std::begin(list), std::end(list));
    FILE *calls = fopen(argv[1], "r");
    char name[64];
    for (double x[3]; calls && fscanf(calls, "%63s %la %la %la", name, x, x + 1, x + 2) == 4;) {
        const Kernel &kernel = kernels.at(name);
        printf("%a\n", kernel.is_double ? call<double>(kernel, x) : call<float>(kernel, x));
    }
    return !calls;
}
