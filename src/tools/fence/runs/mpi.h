/* One rank of a parallel job cannot run again alone. */
#pragma once

/* If this process is such a rank, prints the command to use instead and exits. `words` are
   warpsan's arguments from the command's name on; they end with the program's, from `program`. */
void refuse_within_mpi(char *const *words, char *const *program);
