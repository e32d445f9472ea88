/* GCC's runtime packs a region's small arrays and its arguments into one copy to the device, and
   fetches them one by one. This finds the parts again. Safe from any thread. */
#pragma once

#include "tools/port/port.h"

/* Follows the note of a whole copy of one row, whose host side is `data`, with those of its parts.
 */
void staged_note_parts(const PortNote *whole, const uint8_t *data);
