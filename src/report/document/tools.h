/* What each tool brings to a report. The core knows the tools through `tool_reports` alone. */
#pragma once

#include "record/severity.h"
#include "report/document/validate/schema.h"

struct Finding;
struct HeadlineDraft;
struct Page;
struct Reader;
struct Sheet;

/* A kind of finding. Its texts are for a reader who has never used warpsan. */
typedef struct {
    const char *id; /* as in JSON and in suppressions */
    const char *name, *summary, *meaning, *advice;
    Severity severity; /* the highest that it gets */
    /* The rest may be null. */
    const char *title, *weight; /* for older reports: the title, and the field that is the weight */
    const char *born, *launched;             /* its own words in the place of these */
    const char *const *sums;                 /* the counts that add up when findings are joined */
    void (*word)(Job *job, json_t *finding); /* writes its sentences from those counts */
    bool foretells; /* its `cause` is what it has warned of, and it stands after that */
} KindInfo;

/* A part of the document that only one tool fills. Every member may be empty. */
typedef struct {
    FieldRule field;
    const char *link; /* in the head of the page, to the id that is the field's name */
    bool has_places;  /* the report carries the source around each item's `file` and `line` */
    /* A merge keeps one of the items that agree in these fields, and one of what is no list. */
    const char *const *identity;
    bool is_sorted; /* by them */
    void (*add)(json_t *sum, const json_t *more);
    void (*finish)(Job *job, json_t *document); /* derives fields from the final findings */
    void (*write_text)(const struct Sheet *sheet);
    void (*write_page)(const struct Page *page);
    bool leads_text, leads_page; /* it stands before the findings */
} ReportSection;

/* A list under `ranks`, as the page shows it. */
typedef struct {
    const char *key, *meaning;
    const char *first; /* for a grave one: the sentence that its first rank ends */
} RankRole;

/* Only the name is needed. Each list ends with an empty item. */
typedef struct {
    const char *name;
    const KindInfo *kinds;
    const char *const *gap_names; /* by bit of the mask that its probe's select() gives */
    bool only_rewrites;           /* it checks nothing */
    bool samples;                 /* it skips launches without being asked to */
    const struct Reader *reader;  /* null if its findings are finished within the program */
    const ReportSection *const *sections;
    const RankRole *rank_roles;
    void (*reword_finding)(Job *job, struct Finding *finding); /* from a reader or an observer */
    void (*upgrade_finding)(Job *job, json_t *finding); /* of a saved report, once it is valid */
    void (*word_headline)(struct HeadlineDraft *draft); /* see report/render/headline.h */
} ToolReport;

/* Ends with null. */
extern const ToolReport *const tool_reports[];

/* An empty one for a command, and for a name that is not known. */
const ToolReport *tool_report(const char *name);

/* The kinds of all tools and then the core's. The last stands for any that is not known. */
size_t kind_count(void);
const KindInfo *kind_at(size_t index);
size_t kind_index(const json_t *finding);

static inline const KindInfo *kind_of(const json_t *finding)
{
    return kind_at(kind_index(finding));
}

/* The sections of all tools, and then null. A field has one meaning, whichever tool wrote it. */
const ReportSection *section_at(size_t index);

#define EACH_SECTION(section)                                                                      \
    for (size_t section##_index = 0; section_at(section##_index); section##_index++)               \
        /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                           \
        for (const ReportSection *section = section_at(section##_index); section; (section) = NULL)

/* For when the findings are final. It also adds the lists that every report has. */
void sections_finish(Job *job, json_t *document);

/* A report of `litmus` or `tune`, which has no findings or coverage. */
static inline bool is_measurement(const json_t *document)
{
    return field_equals(document, "tool", "litmus") || field_equals(document, "tool", "tune");
}

static inline bool tool_samples(const json_t *document)
{
    return tool_report(field_text_or(document, "tool", ""))->samples;
}

static inline bool only_rewrites(const json_t *document)
{
    return tool_report(field_text_or(document, "tool", ""))->only_rewrites;
}
