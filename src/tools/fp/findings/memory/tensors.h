/* Finds the tensor in which a value first stood, among those that Python has listed. */
#pragma once

#include "record/tensors.h"
#include "tools/fp/findings/history.h"

typedef struct Tensors Tensors;

Tensors *tensors_open(const Reading *reading);

/* Takes a NOTE_CENSUS. */
void tensors_take(Tensors *tensors, const Note *note);

/* Gives open episodes their tensors. All launches before `end` have been followed. */
void tensors_match(Tensors *tensors, const History *history, uint64_t end);

Element tensors_describe(const Reading *reading, const Episode *episode);
