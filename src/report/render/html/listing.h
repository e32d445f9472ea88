/* A finding's places in the source, in the machine code and on the host's stack. */
#pragma once

#include "report/render/html/page.h"

/* Every step under its line, with `context` lines around. */
void html_source(const Page *page, const Trail *trail, unsigned context);

void html_sass(const Page *page, const Trail *trail);
void html_stack(const Page *page, const json_t *finding);

/* The calls that lead to the finding's place and to those that are related, if any is in a helper.
 */
void html_device_stacks(const Page *page, const json_t *finding);
