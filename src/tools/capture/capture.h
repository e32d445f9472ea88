/* What the parts of `capture` agree on. */
#pragma once

#include "record/settings.h"
#include "rewrite/probe.h"

typedef struct {
    double timeout; /* in seconds */
    char folder[PATH_MAX];
} CaptureSettings;

OWN_SETTINGS_ARE(CaptureSettings, capture_settings);

/* The shared state has two marks for each page, a byte each. Pages that lie 512 GiB apart share
   theirs, which can only add to a capture. */
enum {
    PAGE_SHIFT = 16,
    PAGE_BYTES = 1 << PAGE_SHIFT,
    MARKED_PAGES = 1 << 23
};

typedef struct {
    uint8_t is_read, is_written;
} PageMarks;

/* A kernel has accesses whose addresses no thread holds. */
enum {
    CAPTURE_GAP_BULK = 1
};

extern const Probe capture_probe;
