/* What some options need done before the program starts. */
#pragma once

#include "record/settings.h"

/* Makes the folder of --dump-on-error and puts its path into `settings`. Ends the launcher with a
   message if it cannot be written. */
void prepare_dump_folder(Job *job, Settings *settings, const char *pattern);

/* Under --poison: makes PyTorch ask the driver for each tensor, unless the user chose a backend. */
void prepare_pytorch_allocator(Job *job);
