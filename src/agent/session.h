/* This process's part in the run. */
#pragma once

#include "agent/tool.h"

/* False where the launcher's log cannot be reached; the agent then only forwards calls. */
bool session_active(void);

/* Whether the run is one of this tool's. Asking does not begin the session. */
bool session_is_for(const ToolAgent *tool);

/* False once the launcher has ended or closed the log. It costs a system call. */
bool session_has_launcher(void);

/* Whether the CPU device checks the original kernels, so that there are no twins. */
bool session_observes(void);

/* Whether the tool chooses which launches run their twins. */
bool session_samples(void);

const ToolAgent *session_tool(void);
const Probe *session_probe(void);

/* The device memory that the probes need for a kernel with so many sites. */
uint64_t session_state_size(uint32_t sites);

const Settings *session_settings(void);
ProcessEntry *session_process(void);

/* A zeroed entry to fill and publish. Fails the job if the log is full. */
void *session_append(Job *job, size_t size);

EntryId session_id(const void *entry);
LogHeader *session_log(void);

/* Whether the session is active already. Asking does not begin it, so a fork stays free to. */
bool session_has_begun(void);

/* Adds a context's window to those that the last two ask. They take no lock. */
void session_watch(Job *job, const DeviceWindow *window);
void session_unwatch(const DeviceWindow *window);
bool session_may_have_events(void);
bool session_has_events(void);

/* Numbers `count` launches and gives the number before the first. */
uint64_t session_count_launches(uint64_t count);

/* Calls ToolAgent.ordered if `result` is a success, and gives that back. */
CUresult session_note_order(CUresult result, Ordering kind, CUstream stream, CUevent event);

/* While it ignores, the launches of all threads give no finding. */
void session_set_ignoring(bool ignores);
bool session_ignores(void);

/* Counts a launch or a replay that a process makes without a session, and gives how many it has. */
void session_count_stray(void);
uint64_t session_strays(void);

/* Counts one launch of a kernel. `failure` is read only for one that is unchecked. If that is
   ignored, it counts as skipped. */
void kernel_count_launch(KernelEntry *kernel, LaunchState state, const Failure *failure);

/* For launches that cannot be counted, for want of memory. */
void session_note_overflow(void);
