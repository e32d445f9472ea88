/* How hang makes findings of what the watchdog sees. */
#pragma once

#include "report/collect/reader.h"

extern const Reader hang_reader;
