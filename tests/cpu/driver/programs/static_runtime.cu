// A library with NVIDIA's runtime linked into it.
extern "C" int start()
{
    return cudaFree(nullptr);
}
