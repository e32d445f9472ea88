/* A scoped happens-before race detector. docs/internals/races.md has the model. */
#pragma once

#include "cpu/observer.h"

extern const Observer race_detector;
