/* The core's sections of the page. Each writes nothing if the report has nothing for it. */
#pragma once

#include "report/render/html/page.h"

void html_summary(const Page *page);
void html_coverage(const Page *page);
void html_findings(const Page *page);
void html_ranks(const Page *page);
void html_tuning(const Page *page);
void html_litmus(const Page *page);
