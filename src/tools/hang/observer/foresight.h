/* --explore and --replay, which come before the launch itself runs. */
#pragma once

#include "cpu/observer.h"
#include "tools/hang/settings.h"

/* A hang that some interleaving has. */
typedef struct {
    FindingEntry *finding; /* null for none */
    /* No interleaving is known to end, so if the launch does, that was the host's doing. */
    bool may_await_host;
    char replay[PATH_MAX]; /* the options that replay it, or empty */
} Foresight;

/* Says in a remark what kept it from searching everything. */
void foresee(Launch *launch, const HangSettings *settings, Foresight *foresight);

/* Ends the program if the schedule leads to a hang, and says in a remark if it does not. */
void replay(Launch *launch, const HangSettings *settings);

void add_replay(Job *job, Draft *draft, const Foresight *foresight);
