// What the libFuzzer harnesses share. scripts/fuzz builds and runs them.
#pragma once

#include "model/job/job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline Slice fuzz_input(const uint8_t *data, size_t size) {
    return (Slice){size > 0 ? (const char *)data : "", size};
}
