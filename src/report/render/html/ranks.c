/* A parallel job's ranks, as a map. */
#include "report/document/tools.h"
#include "report/render/html/sections.h"

enum {
    MOST_CELLS = 8192,
    MOST_NUMBERED = 256
};

typedef VEC(RankRole) Roles;

static void add_tools_roles(const Page *page, Roles *roles, bool grave)
{
    for (const ToolReport *const *tool = tool_reports; *tool; tool++)
        for (const RankRole *role = (*tool)->rank_roles; role && role->key; role++)
            if (grave == (role->first != NULL))
                *VEC_ADD(page->job, roles) = *role;
}

/* A rank gets the colour of the first that it has. */
static Roles all_roles(const Page *page)
{
    Roles roles = {0};
    add_tools_roles(page, &roles, true);
    *VEC_ADD(page->job, &roles) = (RankRole){"missing", "missing from the report"};
    *VEC_ADD(page->job, &roles) = (RankRole){"cut_off", "cut off"};
    *VEC_ADD(page->job, &roles) = (RankRole){"unchecked", "nothing was checked"};
    add_tools_roles(page, &roles, false);
    *VEC_ADD(page->job, &roles) = (RankRole){"reported", "reported"};
    return roles;
}

static void write_map(const Page *page, const json_t *ranks, const RankRole *roles, size_t count)
{
    uint8_t *role_of = NEW(page->job, uint8_t, MOST_CELLS); /* 1 + its index */
    uint64_t size = field_count(ranks, "size");
    for (size_t role = count; role--;) {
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
    if (field_length(ranks, "reported") < 2)
        return;
    Roles roles = all_roles(page);
    html(page, "<section id=ranks><h2>Ranks</h2>");
    VEC_EACH (role, &roles) {
        if (role->first && field_length(ranks, role->key))
            html(page, "<p>%s <b>rank %lu</b>.</p>", role->first,
                 count_of(field_item(ranks, role->key, 0)));
    }
    write_map(page, ranks, roles.items, roles.count);
    html(page, "<dl class=facts>");
    VEC_EACH (role, &roles) {
        if (field_length(ranks, role->key))
            html(page, "<dt class=\"key %s\">%s</dt><dd>%s</dd>", role->key, role->meaning,
                 ranks_text(page->job, ranks, role->key));
    }
    html(page, "</dl></section>\n");
}
