// An engine of the graph API with its knobs, as plain data.
#pragma once

#include "base/memory.h"
#include "model/graph/graph.h"

typedef struct {
    int64_t engine;
    Knob knobs[GRAPH_KNOB_LIMIT];         // only those that are not left to the engine
    int32_t knob_types[GRAPH_KNOB_LIMIT]; // their numbers, since a newer cuDNN may have more knobs
    size_t knob_count;
    // These two are known for a configuration that the heuristics offer.
    uint32_t rank;  // its place in their list, from 1; else 0
    uint64_t notes; // the bit 1 << n for each cudnnBackendNumericalNote_t n of its engine
} EngineConfig;

typedef VECTOR(EngineConfig) EngineConfigs;
