/* What the parts of `capture` agree on. */
#pragma once

#include "record/settings.h"
#include "rewrite/probe.h"

typedef struct {
    double timeout; /* in seconds */
    char folder[PATH_MAX];
} CaptureSettings;

OWN_SETTINGS_ARE(CaptureSettings, capture_settings);

/* Pages that lie 512 GiB apart share their marks, which can only add to a capture. */
enum {
    PAGE_SHIFT = 16,
    PAGE_BYTES = 1 << PAGE_SHIFT,
    MARKED_PAGES = 1 << 23
};

typedef struct {
    uint8_t is_read, is_written;
    uint32_t reach; /* the same goes for so many more pages, by a bulk copy or its tensor */
} PageMarks;

/* The shared state. */
typedef struct {
    uint64_t banks[2]; /* the addresses through which a kernel can read its parameters, or 0 */
    PageMarks pages[MARKED_PAGES];
} Marks;

/* A kernel has accesses whose addresses the probes cannot tell. */
enum {
    CAPTURE_GAP_BULK = 1
};

extern const Probe capture_probe;
