/* The way of a value from its birth to its fates, drawn from top to bottom through its launches. */
#pragma once

#include "report/render/html/page.h"

/* The shapes that all pictures of a page share. */
void html_picture_shapes(const Page *page);

/* Steps link to the findings that `is_listed` marks, by index. */
void html_picture(const Page *page, const Trail *trail, const bool *is_listed);
