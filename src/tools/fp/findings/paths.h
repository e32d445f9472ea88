/* Follows an Inf or NaN through one kernel. The paths are the code's; the outcomes that the device
   has told decide which of them a value took. */
#pragma once

#include "report/collect/code.h"
#include "tools/fp/fp.h"

/* How far back a value is followed. */
typedef enum {
    DEPTH_NEAREST,   /* to the sites that may have made it */
    DEPTH_PAST_SUMS, /* through f32 products that are summed, too */
    DEPTH_ALL,
    DEPTH_ALL_SITES, /* the same, with feeders */
    DEPTH_COUNT
} Depth;

enum {
    MAX_SHUFFLES = 2
};

/* A site, and which thread's event of it is meant. */
typedef struct {
    uint32_t site;
    uint32_t shuffles[MAX_SHUFFLES]; /* their sites, from the last on the way */
    uint32_t shuffle_count;          /* beyond those, it may be any thread */
    bool is_through_shared;
} Feeder;

typedef struct {
    VEC(Feeder) feeders;
    Indices constants; /* sites */
    bool has_shared;
} Upstream;

typedef struct {
    Job *job;
    uint32_t node_count;
    FpEdge *edges;   /* in the order of their starts */
    uint32_t *first; /* by node, into `edges` */
    uint8_t *kinds;
    FpGraphSite *sites;
    uint32_t *outcomes; /* by site: so far, or for a boundary in the launch at hand */
    uint8_t *loaded;    /* by site: 1 + its site_loaded_format(), or 0 until that is needed */
    const Code *code;
    struct Backwards *backwards; /* made when first needed */
} Paths;

/* Null if the kernel's description is damaged. */
Paths *paths_open(Job *job, const Code *code);

/* A macro, since clang-tidy takes the bit-fields of a returned value for full words. */
#define SITE_TAG(code, site) ((FpTag){(code)->sites[site].tag})

/* In upstream.c: where the value at a node may come from. */
const Upstream *paths_upstream(Paths *paths, uint32_t node, Depth depth);

/* For a matrix instruction's site, the format of its factors; else none. */
FpFormat site_loaded_format(const Paths *paths, uint32_t site);

typedef enum {
    END_LEAVES, /* at a store */
    END_STOPS,  /* the site's result is finite */
    END_TURNS,  /* an Inf becomes a NaN */
} EndKind;

typedef struct {
    EndKind kind;
    uint32_t site;
    FpClass class;
    bool as_nan; /* it started as an Inf */
} End;

/* Where the values from some starts have gone. */
typedef struct {
    Job *job;
    const Paths *paths;
    uint8_t *marks; /* by node */
    VEC(End) ends;
    VEC(End) recodings; /* the stores that it may have reached in a format that is not known */
} Spread;

Spread spread_start(Job *job, const Paths *paths);

/* Adds a value of `class` at a node. */
void spread_from(Spread *spread, uint32_t node, FpClass class);

bool spread_reaches(const Spread *spread, uint32_t node, FpClass class);

/* The same, and it has had that class from its start. */
bool spread_keeps(const Spread *spread, uint32_t node, FpClass class);

/* What the finite result of a site at which a value stopped goes on to do. */
typedef enum {
    EFFECT_NONE,   /* nothing, or it only meets the value again, as inside one math function */
    EFFECT_HIDES,  /* it chooses between the value and another */
    EFFECT_RESULT, /* it is stored */
    EFFECT_STEERS, /* it decides a branch or an address */
} Effect;

Effect spread_effect(const Spread *spread, uint32_t site);
