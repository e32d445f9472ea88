/* Where the loader would find the driver without warpsan. */
#pragma once

#include "auditor/system.h"

#include <link.h>

/* Whether the object has a text of this kind, such as DT_NEEDED, that names the driver. */
bool names_driver(const struct link_map *object, int tag);

/* Searches the folders that come before the system's own, in the loader's order for a request of
   `asker`, which may be the program. `library_path` may be null. */
bool search_driver(Path *found, const struct link_map *program, const struct link_map *asker,
                   const char *library_path);
