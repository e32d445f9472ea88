#pragma once

#include "tools/diverge/findings.h"
#include "tools/fp/findings.h"
#include "tools/hang/findings.h"
#include "tools/port/findings.h"
#include "tools/tools.h"

static const Reader *const readers[TOOL_COUNT] = {[TOOL_FP] = &fp_reader,
                                                  [TOOL_HANG] = &hang_reader,
                                                  [TOOL_DIVERGE] = &diverge_reader,
                                                  [TOOL_PORT] = &port_reader};
