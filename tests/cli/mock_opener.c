/* A program that opens the driver itself. Usage: mock-opener DRIVER IMAGE KERNEL
   The tests link it in several ways, so it needs no header of CUDA. */
#include <dlfcn.h>
#include <stdio.h>

static char image[1 << 20];

int main(int argc, char **argv)
{
    void *library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
    FILE *file = library ? fopen(argv[2], "rbe") : NULL;
    if (!file || !fread(image, 1, sizeof image, file) || fclose(file))
        return 90;
    int (*load)(void **, const void *) = dlsym(library, "cuModuleLoadData");
    int (*find)(void **, void *, const char *) = dlsym(library, "cuModuleGetFunction");
    int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  void *, void **, void **) = dlsym(library, "cuLaunchKernel");
    void *module, *function;
    unsigned long long arguments[] = {0xabc, 2};
    return load(&module, image) || find(&function, module, argv[3]) ||
           launch(function, 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){arguments, arguments + 1}, NULL);
}
