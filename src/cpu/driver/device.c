#include "cpu/executor.h"
