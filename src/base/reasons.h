/* Every reason for which a kernel runs unchecked. The names are part of the JSON report. */
#pragma once

#define REASONS(X)                                                                                 \
    X(NONE, "none")                                                                                \
    X(OUT_OF_MEMORY, "out-of-memory")                                                              \
    X(TOO_LARGE, "too-large")                                                                      \
    X(DAMAGED_IMAGE, "damaged-image")                                                              \
    X(NO_CODE, "no-usable-code")                                                                   \
    X(ARCHITECTURE, "unsupported-architecture")                                                    \
    X(SELFTEST, "selftest-failed")                                                                 \
    X(UNKNOWN_INSTRUCTION, "unknown-instruction")                                                  \
    X(UNKNOWN_METADATA, "unknown-metadata")                                                        \
    X(CONTROL_FLOW, "unknown-control-flow")                                                        \
    X(NO_REGISTERS, "no-free-registers")                                                           \
    X(PARAMETERS, "no-parameter-space")                                                            \
    X(VERIFIER, "verifier")                                                                        \
    X(UNBOUND_VARIABLE, "unbound-variable")                                                        \
    X(DRIVER, "driver-refused")                                                                    \
    X(DEVICE_BUSY, "device-busy")                                                                  \
    X(GRAPH, "unsupported-graph")                                                                  \
    X(LAUNCH_CALL, "unsupported-launch")                                                           \
    X(UNFINISHED, "unfinished")                                                                    \
    X(SKIPPED, "skipped")                                                                          \
    X(INTERNAL, "internal-error")

typedef enum {
#define X(id, name) REASON_##id,
    REASONS(X)
#undef X
    REASON_COUNT
} Reason;

/* The stable name of `reason`; "internal-error" for a value outside the list. */
const char *reason_name(Reason reason);
