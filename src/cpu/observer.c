#include "cpu/observer.h"

#include "cubin/line_image.h"

typedef struct {
    Function *function;
    LogHeader *log;
} Lines;

static void publish_own_lines(Job *job, void *argument)
{
    const Lines *lines = argument;
    lines->function->lines =
        log_publish_lines(lines->log, kernel_line_image(job, lines->function->kernel));
}

static void publish_all_lines(Job *job, void *argument)
{
    const Lines *lines = argument;
    const Kernel *alone = lines->function->kernel;
    lines->function->lines = log_publish_lines(
        lines->log, kernel_line_image(job, kernel_open(job, alone->cubin, alone->symbol)));
}

CodeReference code_reference(LogHeader *log, const Function *function, const Node *node)
{
    Lines lines = {(Function *)function, log};
    Module *module = lines.function->module;
    Job job = {0};
    pthread_mutex_lock(&module->lock);
    if (!lines.function->lines && !job_try(&job, publish_all_lines, &lines))
        job_try(&job, publish_own_lines, &lines); /* its callees are not all known */
    CodeReference code = {lines.function->lines, module->cubin->sm, {node->section, node->offset}};
    pthread_mutex_unlock(&module->lock);
    job_release(&job);
    Bytes text = module->cubin->sections.items[node->section].data;
    if (node->offset + INSN_SIZE <= text.size)
        memcpy(code.instruction, text.data + node->offset, INSN_SIZE);
    return code;
}

CodeReference observed_code(const Launch *launch, const Node *node)
{
    return code_reference(launch->grid->mark.log, launch->grid->function, node);
}

FindingEntry *observed_finding(Launch *launch, const Draft *draft)
{
    if (draft->severity == SEVERITY_ERROR)
        observed_outcome(launch, NULL);
    return finding_publish(&launch->grid->mark, draft);
}

void observed_outcome(Launch *launch, const Failure *failure)
{
    KernelEntry *kernel = launch->grid->mark.kernel;
    if (launch->is_counted || !kernel)
        return;
    launch->is_counted = true;
    if (failure) {
        launch_count_unfinished(&launch->grid->mark, failure);
    } else {
        kernel->observed_launches++;
        kernel->checked_launches++;
    }
}
