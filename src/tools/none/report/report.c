#include "report/document/tools.h"

const ToolReport none_report = {"none", .only_rewrites = true};
