#include "cli/run/workers.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/* Most launchers have no child, which spares them a walk through all processes. */
static void list_own_children(Job *job, ProcessIds *children)
{
    children->count = 0;
    if (!waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT))
        list_children(job, children);
}

Workers workers_adopt(Job *job)
{
    Workers workers = {0};
    list_own_children(job, &workers.strangers);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return workers;
}

void workers_disown(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

static void drop(ProcessIds *list, pid_t process)
{
    for (size_t i = list->count; i--;)
        if (list->items[i] == process)
            list->items[i] = list->items[--list->count];
}

bool workers_reap(Workers *workers, pid_t program, int *status)
{
    bool has_ended = false;
    int ending;
    for (pid_t child; (child = waitpid(-1, &ending, WNOHANG)) > 0;) {
        drop(&workers->strangers, child);
        if (child == program) {
            *status = ending;
            has_ended = true;
        }
    }
    return has_ended;
}

bool workers_look(Job *job, Workers *workers, pid_t own)
{
    list_own_children(job, &workers->left);
    drop(&workers->left, own);
    VEC_EACH (stranger, &workers->strangers)
        drop(&workers->left, *stranger);
    return workers->left.count;
}

void workers_kill(Job *job, Workers *workers, pid_t own)
{
    workers_look(job, workers, own);
    VEC_EACH (worker, &workers->left)
        family_kill(*worker);
    workers->left.count = 0;
}

void workers_remark(Job *job, const Workers *workers, size_t others, Report *report)
{
    size_t count = MAX(workers->left.count, others);
    if (!count)
        return;
    report->lapses |= LAPSE_RUNNING_PROCESSES;
    pid_t first = workers->left.count ? workers->left.items[0] : 0;
    *VEC_ADD(job, &report->remarks) = job_format(
        job,
        "%s%s still ran after the program had ended, and went on unchecked; --linger waits longer",
        first ? job_format(job, "process %d (%s)", first, process_name(job, first)) : "a process",
        count > 1 ? job_format(job, " and %zu more", count - 1) : "");
}
