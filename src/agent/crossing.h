/* Copies between host and device, noted with a digest of their contents. */
#pragma once

#include "agent/transfer.h"

/* Takes the arguments of transfer_note(). */
void crossing_note(const Transfer *transfer, Note call, CUstream stream, bool is_done);
