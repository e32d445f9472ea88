/* A parallel job's ranks, as a map. */
#include "report/render/html/sections.h"

enum {
    MOST_CELLS = 8192,
    MOST_NUMBERED = 256
};

/* A rank gets the colour of the first that it has. */
static const struct {
    const char *key, *meaning;
} roles[] = {
    {"born", "a NaN was born"},
    {"missing", "missing from the report"},
    {"cut_off", "cut off"},
    {"unchecked", "nothing was checked"},
    {"received", "only received a NaN"},
    {"reported", "reported"},
};

static void write_map(const Page *page, const json_t *ranks)
{
    uint8_t *role_of = NEW(page->job, uint8_t, MOST_CELLS); /* 1 + its index */
    uint64_t size = field_count(ranks, "size");
    for (size_t role = COUNT(roles); role--;) {
        FIELD_EACH (rank, ranks, roles[role].key) {
            size = MAX(size, count_of(rank) + 1);
            if (count_of(rank) < MOST_CELLS)
                role_of[count_of(rank)] = (uint8_t)(role + 1);
        }
    }
    if (size > MOST_CELLS)
        return;
    html(page, "<div class=\"map%s\" aria-hidden=true>", size > MOST_NUMBERED ? " dense" : "");
    for (unsigned rank = 0; rank < size; rank++)
        html(page, size > MOST_NUMBERED ? "<b class=%s title=%u></b>" : "<b class=%s>%u</b>",
             role_of[rank] ? roles[role_of[rank] - 1].key : "missing", rank);
    html(page, "</div>");
}

void html_ranks(const Page *page)
{
    const json_t *ranks = json_object_get(page->document, "ranks");
    const json_t *first = json_array_get(json_object_get(ranks, "born"), 0);
    if (field_length(ranks, "reported") < 2)
        return;
    html(page, "<section id=ranks><h2>Ranks</h2>");
    if (first)
        html(page, "<p>A NaN was first born in <b>rank %lu</b>.</p>", count_of(first));
    write_map(page, ranks);
    html(page, "<dl class=facts>");
    for (size_t role = 0; role < COUNT(roles); role++)
        if (field_length(ranks, roles[role].key))
            html(page, "<dt class=\"key %s\">%s</dt><dd>%s</dd>", roles[role].key,
                 roles[role].meaning, ranks_text(page->job, ranks, roles[role].key));
    html(page, "</dl></section>\n");
}
