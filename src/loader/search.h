/* What the process has loaded, and where the loader would find the driver without warpsan. */
#pragma once

#include "loader/system.h"

#include <link.h>

/* The first object with a text of this kind, such as DT_NEEDED, that names the driver; or null. */
const struct link_map *first_naming_driver(int tag);

/* The path of a driver that the user has preloaded, or null. */
const char *preloaded_driver(void);

/* This library, which is loaded from the run's folder. */
const struct link_map *own_object(void);

bool is_agent_s(const char *path);
bool is_cpu_device(void);

/* Tells the launcher that this process has a driver that the agent does not stand before. */
void mark_bypass(void);

/* Searches the folders that come before the system's own, in the loader's order. `library_path` may
   be null. */
bool search_driver(Path *found, const char *library_path);
