#include "tools/diverge/findings/branches.h"

#include <stdlib.h>

Branches *branches_of(const Reading *reading)
{
    if (!reading->report->of_reader)
        reading->report->of_reader = NEW(reading->job, Branches, 1);
    return reading->report->of_reader;
}

void branch_counts_add(BranchCounts *sum, const BranchCounts *more)
{
    sum->executions += more->executions;
    sum->divergent += more->divergent;
    sum->lanes += more->lanes;
    sum->overhead += more->overhead;
    sum->serialised += more->serialised;
}

static int compare_files(const Branch *a, const Branch *b)
{
    int difference = strcmp(a->kernel, b->kernel);
    return difference
               ? difference
               : strcmp(a->source.file ? a->source.file : "", b->source.file ? b->source.file : "");
}

static int by_place(const void *left, const void *right)
{
    const Branch *a = left, *b = right;
    const uint32_t keys[][2] = {
        {a->source.line, b->source.line}, {a->section, b->section}, {a->offset, b->offset}};
    int difference = compare_files(a, b);
    for (size_t i = 0; !difference && i < COUNT(keys); i++)
        difference = (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
    return difference ? difference : strcmp(a->instruction, b->instruction);
}

static void join(Branches *list)
{
    Branch *branches = list->all.items;
    size_t kept = 0;
    if (!branches)
        return;
    qsort(branches, list->all.count, sizeof *branches, by_place);
    VEC_EACH (branch, &list->all) {
        if (!kept || by_place(&branches[kept - 1], branch)) {
            branches[kept++] = *branch;
            continue;
        }
        Branch other = *branch, *first = &branches[kept - 1];
        if (branch_cost(&other.counts) > branch_cost(&first->counts)) {
            other = *first;
            *first = *branch;
        }
        branch_counts_add(&first->counts, &other.counts);
        first->is_exact &= other.is_exact;
        first->is_avoidable |= other.is_avoidable;
    }
    list->all.count = kept;
}

void branches_conclude(const Reading *reading)
{
    json_t *list = report_list(reading->job, reading->report, "branches");
    Branches *branches = branches_of(reading);
    join(branches);
    VEC_EACH (branch, &branches->all) {
        const BranchCounts *counts = &branch->counts;
        SourceLine source = branch->source;
        /* clang-format off */
        json_array_append_new(list, json_pack("{so so so so so so so so so so so}",
            "kernel", json_of_bytes(branch->kernel), "section", json_of_count(branch->section),
            "offset", json_of_count(branch->offset),
            "instruction", json_of_bytes(branch->instruction), "file", json_of_bytes(source.file),
            "line", source.file ? json_of_count(source.line) : json_null(),
            "executions", json_of_count(counts->executions),
            "divergent", json_of_count(counts->divergent), "lanes", json_of_count(counts->lanes),
            "overhead", json_of_count(whole_cycles(counts->overhead)),
            "serialised", json_of_count(whole_cycles(counts->serialised))));
        /* clang-format on */
    }
}
