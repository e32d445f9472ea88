/* The usual remedy for a kind of birth. */
#pragma once

#include "report/render/headline.h"

/* Chosen by what the finding measured, and never by a kernel's name. Null if none fits. */
const char *usual_remedy(const HeadlineDraft *draft);

/* The finding's sentence about a loss scaler that dropped every step, or null. */
const char *stall_sentence(const json_t *finding);
