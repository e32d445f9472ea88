#include "report/document/ranks.h"

#include <stdlib.h>

enum {
    RANGES_NAMED = 32
};

static int by_number(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void rank_list_settle(Indices *list)
{
    size_t kept = 0;
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_number);
    VEC_EACH (rank, list) {
        if (!kept || list->items[kept - 1] != *rank)
            list->items[kept++] = *rank;
    }
    list->count = kept;
}

json_t *rank_list_json(const Indices *list)
{
    json_t *array = json_array();
    VEC_EACH (rank, list)
        json_array_append_new(array, json_integer(*rank));
    return array;
}

const char *rank_list_text(Job *job, const Indices *list)
{
    const char *text = list->count == 1 ? "rank" : "ranks";
    size_t first = 0;
    for (unsigned ranges = 0; first < list->count && ranges < RANGES_NAMED; ranges++) {
        size_t last = first;
        while (last + 1 < list->count && list->items[last + 1] == list->items[last] + 1)
            last++;
        text = job_format(job, "%s%s %u", text, first ? "," : "", list->items[first]);
        if (last > first)
            text = job_format(job, "%s-%u", text, list->items[last]);
        first = last + 1;
    }
    return first < list->count ? job_format(job, "%s and %zu more", text, list->count - first)
                               : text;
}

static void append(Job *job, Indices *list, const json_t *object, const char *key)
{
    FIELD_EACH (rank, object, key)
        *VEC_ADD(job, list) = (uint32_t)MIN(count_of(rank), MOST_RANKS);
}

Indices ranks_of(Job *job, const json_t *object, const char *key)
{
    Indices ranks = {0};
    append(job, &ranks, object, key);
    rank_list_settle(&ranks);
    return ranks;
}

const char *ranks_text(Job *job, const json_t *object, const char *key)
{
    Indices ranks = ranks_of(job, object, key);
    return rank_list_text(job, &ranks);
}

Indices ranks_missing(Job *job, const json_t *document)
{
    const json_t *ranks = json_object_get(document, "ranks");
    Indices missing = {0}, reported = ranks_of(job, ranks, "reported");
    uint64_t size =
        reported.count ? MAX(field_count(ranks, "size"), reported.items[reported.count - 1]) : 0;
    for (uint32_t rank = 0, next = 0; rank < size; rank++) {
        if (next < reported.count && reported.items[next] == rank)
            next++;
        else
            *VEC_ADD(job, &missing) = rank;
    }
    return missing;
}

void ranks_state_missing(Job *job, json_t *document)
{
    Indices missing = ranks_missing(job, document);
    field_set(json_object_get(document, "ranks"), "missing", rank_list_json(&missing));
}

void ranks_gather(Job *job, Ranks *ranks, const json_t *document)
{
    const json_t *more = json_object_get(document, "ranks");
    ranks->size = MAX(ranks->size, (uint32_t)field_count(more, "size"));
    append(job, &ranks->reported, more, "reported");
    append(job, &ranks->cut_off, more, "cut_off");
    append(job, &ranks->unchecked, more, "unchecked");
}

static json_t *settled_json(Indices *list)
{
    rank_list_settle(list);
    return rank_list_json(list);
}

void ranks_state(Job *job, json_t *document, Ranks ranks)
{
    if (!ranks.reported.count)
        return;
    /* clang-format off */
    field_set(document, "ranks", json_pack("{so so sn so so}",
        "size", json_of_count_or_null(ranks.size), "reported", settled_json(&ranks.reported), "missing",
        "cut_off", settled_json(&ranks.cut_off), "unchecked", settled_json(&ranks.unchecked)));
    /* clang-format on */
    if (ranks.is_for_all)
        ranks_state_missing(job, document);
}
