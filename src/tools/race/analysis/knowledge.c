#include "tools/race/analysis/knowledge.h"

#include "tools/race/analysis/shortage.h"

#include <string.h>

Knowledge *knowledge_hold(Knowledge *knowledge)
{
    if (knowledge)
        atomic_fetch_add_explicit(&knowledge->references, 1, memory_order_relaxed);
    return knowledge;
}

static void drop_views(View *const views[VIEWS])
{
    for (ViewRole role = 0; role < VIEWS; role++)
        view_drop(views[role]);
}

void knowledge_drop(Knowledge *knowledge)
{
    if (knowledge && !--knowledge->references) {
        drop_views(knowledge->views);
        free(knowledge);
    }
}

static bool holds(const Knowledge *knowledge, uint32_t block, View *const views[VIEWS])
{
    for (ViewRole role = 0; role < VIEWS; role++)
        if (known(knowledge, role) != views[role])
            return false;
    return !knowledge || knowledge->block == block;
}

/* Takes the references to the views. Gives `a` or `b` if one is equal, since equal pointers are
   what makes the common cases cheap. */
static Knowledge *make(uint32_t block, View *const views[VIEWS], Knowledge *a, Knowledge *b)
{
    bool is_a = holds(a, block, views), is_new = !is_a && !holds(b, block, views);
    Knowledge *made = is_new ? race_alloc_unset(sizeof *made) : NULL;
    if (!made) {
        drop_views(views);
        return knowledge_hold(is_a ? a : b);
    }
    *made = (Knowledge){1, block};
    memcpy(made->views, views, sizeof made->views);
    if (a && a->views[FLUSHED] == views[FLUSHED])
        made->witness = a->witness;
    else if (b && b->views[FLUSHED] == views[FLUSHED])
        made->witness = b->witness;
    return made;
}

/* Takes the references to `base` and `view`. */
static Knowledge *replacing(Knowledge *base, uint32_t block, ViewRole role, View *view)
{
    View *views[VIEWS];
    for (ViewRole each = 0; each < VIEWS; each++)
        views[each] = each == role ? view : view_hold(known(base, each));
    Knowledge *result = make(block, views, base, base);
    knowledge_drop(base);
    return result;
}

Knowledge *knowledge_with(Knowledge *base, uint32_t block, ViewRole role, View *added)
{
    view_absorb(&added, view_hold(known(base, role)));
    return replacing(base, block, role, added);
}

Knowledge *knowledge_flushing(Knowledge *base, uint32_t block, View *past, Witness fence)
{
    Knowledge *result = knowledge_with(knowledge_hold(base), block, FLUSHED, past);
    if (result && result != base) /* so nobody else has it yet */
        result->witness = fence;
    knowledge_drop(base);
    return result;
}

static bool has_all_flushed(const Knowledge *knowledge, const Knowledge *other)
{
    return knowledge && other && other->witness.time &&
           view_has(knowledge->views[FLUSHED], other->witness.key, other->witness.time);
}

static View *join_flushed(const Knowledge *a, const Knowledge *b)
{
    return has_all_flushed(a, b)   ? view_hold(a->views[FLUSHED])
           : has_all_flushed(b, a) ? view_hold(b->views[FLUSHED])
                                   : view_join(known(a, FLUSHED), known(b, FLUSHED));
}

Knowledge *knowledge_acquiring(Knowledge *base)
{
    return base ? replacing(base, base->block, ACQUIRED, view_hold(base->views[FLUSHED])) : NULL;
}

void knowledge_merge(Knowledge **into, Knowledge *other)
{
    Knowledge *old = *into;
    if (!other || other == old)
        return;
    View *views[VIEWS] = {[FLUSHED] = join_flushed(old, other)};
    for (ViewRole role = FLUSHED + 1; role < VIEWS; role++) {
        bool is_kept = role == RELEASED || role == SETTLED || (old && old->block == other->block);
        views[role] = view_join(is_kept ? known(old, role) : NULL, other->views[role]);
    }
    *into = make(other->block, views, old, other);
    knowledge_drop(old);
}

Knowledge *knowledge_after_reading(Knowledge *own, uint32_t block, Knowledge *message)
{
    View *views[VIEWS] = {
        [FLUSHED] = join_flushed(own, message),
        [ACQUIRED] = view_join(known(own, ACQUIRED),
                               message->block == block ? message->views[ACQUIRED] : NULL),
        [ORDERED] = view_hold(known(own, ORDERED)),
        [RELEASED] = view_hold(known(own, RELEASED)),
        [SETTLED] = view_join(known(own, SETTLED), message->views[SETTLED]),
    };
    view_absorb(&views[ORDERED], view_of_block(message->views[RELEASED], block));
    return make(block, views, own, message);
}
