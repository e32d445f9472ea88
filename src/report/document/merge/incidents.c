#include "report/document/merge/incidents.h"

#include "report/document/callers.h"
#include "report/document/findings.h"

#include <stdlib.h>

typedef struct {
    const char *place, *module;
    size_t index;
    uint64_t first_step, last_step; /* its own, and then those of its module at its place */
} Member;

/* Null if the finding cannot be told from another incident. Costs are summed over a whole run. */
static const char *telling_module(const json_t *finding)
{
    bool tells = field_text(finding, "format") && field_count(finding, "step");
    return tells ? field_text(finding, "module") : NULL;
}

/* One source line is one finding, however often the compiler has unrolled it. The caller's object
   is left out, since two machines may keep one program in different places. */
const char *finding_place(Job *job, const json_t *finding, bool by_module)
{
    const json_t *forward = json_object_get(finding, "forward");
    const json_t *caller = finding_caller(job, finding);
    bool has_file = field_text(finding, "file"), pools = field_is_true(finding, "pools_related");
    Buffer key = {0};
    buffer_append(job, &key, (char[]){finding_is_note(finding) ? 'n' : '-', pools ? 'p' : '-'}, 2);
    key_add(job, &key, finding, NAMES("kernel", "kind", "format", "title", "file"));
    key_add(job, &key, finding, has_file ? NAMES("line") : NAMES("offset", "instruction"));
    key_add(job, &key, forward, has_file ? NAMES("file", "line") : NAMES("file"));
    key_add(job, &key, json_object_get(finding, "came_from"), NAMES("what"));
    key_add(job, &key, caller, NAMES("file", field_text(caller, "file") ? "line" : "function"));
    FIELD_EACH (place, pools ? NULL : finding, "related")
        key_add(job, &key, place, NAMES("file", field_text(place, "file") ? "line" : "offset"));
    return key_add(job, &key, by_module && telling_module(finding) ? finding : NULL,
                   NAMES("module"));
}

/* Those without one come last. */
static int compare_modules(const Member *a, const Member *b)
{
    return a->module && b->module ? strcmp(a->module, b->module) : !a->module - !b->module;
}

static int by_module(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    int difference = strcmp(a->place, b->place);
    return difference ? difference : compare_modules(a, b);
}

static int by_first_step(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    return (a->first_step > b->first_step) - (a->first_step < b->first_step);
}

/* The members are in the order of their modules. */
static void span_modules(Member *members, const Member *end)
{
    for (Member *next = members; members < end;) {
        uint64_t first = UINT64_MAX, last = 0;
        for (; next < end && !compare_modules(members, next); next++) {
            first = MIN(first, next->first_step);
            last = MAX(last, next->last_step);
        }
        for (; members < next; members++) {
            members->first_step = first;
            members->last_step = last;
        }
    }
}

static void join(const Member *members, const Member *end, size_t *firsts)
{
    size_t first = SIZE_MAX;
    for (const Member *member = members; member < end; member++)
        first = MIN(first, member->index);
    for (; members < end; members++)
        firsts[members->index] = first;
}

static void group_at_place(Member *members, const Member *end, size_t *firsts)
{
    Member *vague = members, *incident = members;
    while (vague < end && vague->module)
        vague++;
    span_modules(members, vague);
    qsort(members, (size_t)(vague - members), sizeof *members, by_first_step);
    uint64_t reach = members->last_step;
    for (Member *member = members; member < vague; member++) {
        if (member->first_step > reach) {
            join(incident, member, firsts);
            incident = member;
        }
        reach = MAX(reach, member->last_step);
    }
    join(incident, vague, firsts);
    join(incident == members ? members : vague, end, firsts);
}

size_t *findings_group(Job *job, json_t *const *findings, size_t count)
{
    size_t *firsts = NEW(job, size_t, count);
    Member *members = NEW(job, Member, count);
    for (size_t i = 0; i < count; i++)
        members[i] = (Member){finding_place(job, findings[i], false), telling_module(findings[i]),
                              i, field_count(findings[i], "step"), finding_last_step(findings[i])};
    qsort(members, count, sizeof *members, by_module);
    for (size_t start = 0, end = 0; start < count; start = end) {
        do
            end++;
        while (end < count && !strcmp(members[start].place, members[end].place));
        group_at_place(members + start, members + end, firsts);
    }
    return firsts;
}
