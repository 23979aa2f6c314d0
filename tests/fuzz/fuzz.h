#pragma once

#include "base/basics.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
