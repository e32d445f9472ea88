/* An executable graph whose kernel nodes run twins. The program's own graph is never changed. */
#pragma once

#include "agent/launch/transfer.h"

/* After instantiation: puts twins into `exec`. */
void graph_adopt(CUgraphExec exec, CUgraph graph);

/* Runs `update` with a copy of `graph` that holds twins, or failing that with `graph` itself.
   `child` is the node of `exec` that is updated, or null for the whole. */
typedef CUresult (*GraphUpdate)(CUgraph graph, void *argument);
CUresult graph_update(CUgraphExec exec, CUgraphNode child, CUgraph graph, GraphUpdate update,
                      void *argument);

/* After the program has set a kernel node of `exec`: puts the twin back in. */
void graph_set_kernel(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params);

/* After the program has set a copy or a fill of `exec`. */
void graph_set_transfer(CUgraphExec exec, CUgraphNode node, Transfer transfer);

/* After the program has enabled or disabled a node of `exec`. */
void graph_set_enabled(CUgraphExec exec, CUgraphNode node, bool is_enabled);

/* Runs `launch`, after what the graph's twins need in `stream`. */
CUresult graph_launch(CUgraphExec exec, CUstream stream, CUresult (*launch)(CUgraphExec, CUstream));

void graph_forget(CUgraphExec exec);
