/* What is made of a launch under --screen, which sees where a value ends and not where it starts.
 */
#pragma once

#include "tools/fp/findings/launch/steps.h"

void screened_follow(Story *s);

/* Whether `site` is watched together with `first`, under whose number the device tells of both. */
bool screened_together(const Code *code, uint32_t first, uint32_t site);

/* In candidates.c: adds the lines where the value may have been born, and the command that tells.
 */
void screened_describe(const Reading *reading, const Episode *episode, Finding *finding);
