/* Puts together the inputs and the tag of one site. */
#pragma once

#include "tools/race/trace.h"

typedef struct {
    Site site;
    TraceTag tag;
} SiteDraft;

typedef enum {
    BEFORE,
    AFTER,
    WITH_RESULTS /* after, and before anything else runs */
} Moment;

SiteDraft draft_start(const Program *program, uint32_t index, Act act, Moment moment);

/* These come in this order. */
void draft_address(SiteDraft *draft, const Operand *place, AddressForm form);
void draft_input(SiteDraft *draft, Operand input);
void draft_result(SiteDraft *draft, Operand result);
void draft_hash(SiteDraft *draft, const Operand *value);
void draft_condition(SiteDraft *draft, const Operand *predicate); /* may be null */

/* `count` uniform registers from `first` on. */
void draft_uniforms(SiteDraft *draft, unsigned first, unsigned count);

void draft_finish(Job *job, Sites *sites, SiteDraft draft);
