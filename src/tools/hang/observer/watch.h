#pragma once

#include "cpu/observer.h"

extern const Observer hang_watch, tracing_hang_watch;
