#include "cli/run/processes.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STATE = 3,
    PARENT = 4,
    OWN_TIME = 14, /* and the three after it, which include that of ended children */
    FIELDS = 18,
    MOST_PROCESSES = 4096,
};

/* All 0 for a process that is gone. */
static void read_status(pid_t process, uint64_t fields[FIELDS])
{
    char path[32], line[512] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "re");
    char *at = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        fclose(file);
    at = at && strlen(at) > strlen(") S") ? at + strlen(") S") : NULL;
    fields[STATE] = at ? (uint8_t)at[-1] : 0;
    for (unsigned i = PARENT; i < FIELDS; i++)
        fields[i] = at ? strtoull(at, &at, 10) : 0;
}

const char *process_name(Job *job, pid_t process)
{
    char name[32] = "?";
    FILE *file = fopen(job_format(job, "/proc/%d/comm", process), "re");
    if (file && fgets(name, sizeof name, file))
        name[strcspn(name, "\n")] = 0;
    if (file)
        fclose(file);
    return job_format(job, "%s", name);
}

void list_children(Job *job, ProcessIds *children)
{
    uint64_t fields[FIELDS], own = (uint64_t)getpid();
    DIR *folder = opendir("/proc");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        read_status(process, fields);
        if (fields[PARENT] == own)
            *VEC_ADD(job, children) = process;
    }
    if (folder)
        closedir(folder);
}

bool process_is_running(pid_t process)
{
    uint64_t fields[FIELDS];
    read_status(process, fields);
    return fields[STATE] && fields[STATE] != 'Z' && fields[STATE] != 'X';
}

bool descends_from(pid_t process, pid_t ancestor)
{
    uint64_t fields[FIELDS];
    while (process > 1 && process != ancestor) {
        read_status(process, fields);
        process = (pid_t)fields[PARENT];
    }
    return process == ancestor;
}

static size_t list_family(pid_t root, pid_t family[MOST_PROCESSES])
{
    size_t count = 0;
    family[count++] = root;
    DIR *folder = opendir("/proc");
    for (struct dirent *entry; folder && count < MOST_PROCESSES && (entry = readdir(folder));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process != root && descends_from(process, root))
            family[count++] = process;
    }
    if (folder)
        closedir(folder);
    return count;
}

uint64_t family_processor_time(pid_t root)
{
    pid_t family[MOST_PROCESSES];
    uint64_t ticks = 0, fields[FIELDS];
    for (size_t i = list_family(root, family); i--;) {
        read_status(family[i], fields);
        for (unsigned field = OWN_TIME; field < FIELDS; field++)
            ticks += fields[field];
    }
    return ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* The root is stopped first, so that it starts no more. */
void family_kill(pid_t root)
{
    pid_t family[MOST_PROCESSES];
    kill(root, SIGSTOP);
    for (size_t i = 0, count = list_family(root, family); i < count; i++)
        if (family[i] != getpid())
            kill(family[i], SIGKILL);
}
