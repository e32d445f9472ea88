#include "report/document/merge/incidents.h"

#include <stdlib.h>

typedef struct {
    const Finding *finding;
    size_t index;
    uint64_t first_step, last_step; /* of its module at its place */
} Member;

uint64_t finding_last_step(const Finding *finding)
{
    return finding->call.step ? MAX(finding->call.step, finding->last_step) : 0;
}

/* Null if the finding cannot be told from another incident. Costs are summed over a whole run. */
static const char *telling_module(const Finding *finding)
{
    return finding->format && finding->call.step ? finding->call.module : NULL;
}

static int compare_modules(const Finding *a, const Finding *b)
{
    const char *left = telling_module(a), *right = telling_module(b);
    return left && right ? strcmp(left, right) : !left - !right;
}

int findings_compare_modules(const Finding *a, const Finding *b)
{
    int difference = findings_compare_places(a, b);
    return difference ? difference : compare_modules(a, b);
}

bool findings_share_place(const Finding *a, const Finding *b)
{
    bool are_apart = telling_module(a) && telling_module(b) && compare_modules(a, b) &&
                     (finding_last_step(a) < b->call.step || finding_last_step(b) < a->call.step);
    return !are_apart && !findings_compare_places(a, b);
}

static int by_module(const void *a, const void *b)
{
    return findings_compare_modules(((const Member *)a)->finding, ((const Member *)b)->finding);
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
        for (; next < end && !compare_modules(members->finding, next->finding); next++) {
            first = MIN(first, next->finding->call.step);
            last = MAX(last, finding_last_step(next->finding));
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
    while (vague < end && telling_module(vague->finding))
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

size_t *findings_group(Job *job, Finding *const *findings, size_t count)
{
    size_t *firsts = NEW(job, size_t, count);
    Member *members = NEW(job, Member, count);
    for (size_t i = 0; i < count; i++)
        members[i] = (Member){findings[i], i};
    qsort(members, count, sizeof *members, by_module);
    for (size_t start = 0, end = 0; start < count; start = end) {
        do
            end++;
        while (end < count &&
               !findings_compare_places(members[start].finding, members[end].finding));
        group_at_place(members + start, members + end, firsts);
    }
    return firsts;
}
