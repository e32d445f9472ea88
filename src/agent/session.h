/* This process's part in the run. */
#pragma once

#include "record/record.h"
#include "tools/tools.h"

/* False where the launcher's log cannot be reached; the agent then only forwards calls. */
bool session_active(void);

const Tool *session_tool(void);
ProcessEntry *session_process(void);

/* A zeroed entry to fill and publish. Fails the job if the log is full. */
void *session_append(Job *job, size_t size);

EntryId session_id(const void *entry);

/* Numbers `count` launches and gives the number before the first. */
uint64_t session_count_launches(uint64_t count);

/* Counts one launch of a kernel: checked if `failure` is null. */
void kernel_count_launch(KernelEntry *kernel, const Failure *failure);
