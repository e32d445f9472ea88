/* fp's part in the launcher. */
#pragma once

#include "report/collect.h"

extern const EventReader fp_reader;
