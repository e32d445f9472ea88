/* How hang makes findings of what the watchdog sees. */
#pragma once

#include "report/collect/collect.h"

extern const Reader hang_reader;
