/* Search trees of <search.h> whose items belong to something else, such as a job. */
#pragma once

#include <search.h>

static inline void tree_keep_item(void *item)
{
    (void)item;
}

/* Frees the tree's own nodes. */
static inline void tree_release(void *tree)
{
    tdestroy(tree, tree_keep_item);
}
