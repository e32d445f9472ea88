#include "litmus/ptx.h"

#include <stdarg.h>
#include <stdio.h>

Ptx ptx_open(Job *job)
{
    Ptx ptx = {job};
    ptx_line(&ptx, ".version 8.0\n.target sm_75\n.address_size 64");
    return ptx;
}

void ptx_line(Ptx *ptx, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t start = buffer_append(ptx->job, &ptx->text, NULL, length + sizeof "\n");
    char *line = (char *)ptx->text.items + start;
    va_start(arguments, format);
    vsnprintf(line, length + 1, format, arguments);
    va_end(arguments);
    line[length] = '\n';
    ptx->text.count--;
}
