/* What the launcher's side of `race` and the program's side agree on. */
#pragma once

#include "record/record.h"

typedef struct {
    uint64_t trace_megabytes;
    bool traces_every_launch;
    bool uses_probes; /* on the CPU device */
} RaceSettings;

OWN_SETTINGS_ARE(RaceSettings, race_settings);

/* How much of one kernel was seen. */
typedef struct {
    Entry entry;
    EntryId kernel;
    _Atomic uint64_t launches, blocks; /* that the options chose */
    _Atomic uint64_t traced_launches;
    _Atomic uint64_t begun_blocks, whole_blocks; /* judged from their start, and to their end */
} ShareEntry;

/* Kinds of instruction whose accesses are not checked. */
enum {
    GAP_TEXTURES = 1,
    GAP_TENSORS = 2,
    GAP_SYNCHRONISATION = 4
};
