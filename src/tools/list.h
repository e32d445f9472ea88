/* The one list of tools. Each has the folder of its name. */
#pragma once

#define TOOLS(X) X(fp) X(race) X(fence) X(hang) X(diverge) X(port) X(capture) X(none)
