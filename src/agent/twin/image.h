/* An image that the program has loaded. Its code goes to the driver unchanged; the agent keeps what
   it needs to rewrite a kernel at its first launch. */
#pragma once

#include "agent/driver.h"
#include "cubin/cubin.h"
#include "record/record.h"

typedef struct Image Image;

/* The image behind a module or library, or one that has only a failure. */
Image *image_of(const void *handle);

/* A library has a module in each context, and a function knows only that. */
void image_link_module(CUmodule module, CUlibrary library);

/* The image's code for `sm`. PTX is compiled, for which a context must be current. Fails the job
   with the reason if there is none. */
const Cubin *image_cubin(Job *job, Image *image, unsigned sm);

/* After image_cubin(): whether it came from PTX. */
bool image_is_compiled(const Image *image);

/* The log's entry for the kernel `name`, shared by all contexts. Null if the log is full. */
KernelEntry *image_kernel_entry(Image *image, const char *name);

/* The arguments of a call that loads one. */
typedef struct {
    const void *code;
    const char *path;
    bool is_library, preserved;
    unsigned option_count;
    const CUjit_option *option_names;
    void *const *option_values;
    unsigned own_count; /* of a library's options */
    CUlibraryOption *own_names;
    void **own_values;
    Image *image;
} Load;

/* After that call, which gave `result`. It may put another handle at `handle_address`. */
CUresult image_loaded(CUresult result, void *handle_address, Load load);

/* Each makes an image unknown and gives it, or null: that of a handle, or a module that went with a
   context. */
Image *image_take(const void *handle);
Image *image_take_of_context(CUcontext context);
void image_free(Image *image);
