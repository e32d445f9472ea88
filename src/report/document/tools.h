/* What each kind of finding means, for a reader who has never used warpsan. */
#pragma once

#include "record/severity.h"

#include <stddef.h>

typedef struct {
    const char *id; /* the kind, as in JSON */
    const char *name, *summary, *meaning, *advice;
    Severity severity; /* the highest that it gets */
} KindInfo;

/* The last one stands for any kind that is not known. */
extern const KindInfo kind_infos[];
extern const size_t kind_info_count;

/* `kind` may be null. */
const KindInfo *kind_info(const char *kind);
