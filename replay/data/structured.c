#include "replay/data/structured.h"

#include "model/patterns/wiring.h"

// Each index is the position of a maximum in its window. The period is odd, so that a channel does
// not get the same position at every pixel.
static void choose_positions(DataRequest *request, const GraphNode *node,
                             const DataInput *indexes) {
    enum { PERIOD = 7, LARGEST = 128 };
    Integers fractions = graph_value_or_zero(node, API_ATTR_RESAMPLE_WINDOW_DIMS).integers;
    uint64_t positions = 1;
    for (size_t i = 0; i < fractions.count; i += 2) {
        positions *= fractions.items[i] > 0 && fractions.items[i] <= LARGEST
                         ? (uint64_t)fractions.items[i]
                         : 1;
        positions = positions < LARGEST ? positions : LARGEST;
    }
    Pattern pattern = {PATTERN_LENGTH_CYCLE, .period = PERIOD};
    for (uint64_t i = 0; i < PERIOD; i++) {
        pattern.lengths[i] = i * (positions - 1) / (PERIOD - 1);
    }
    request_give(request, DATA_MILD, indexes, pattern);
}

// The two features that are rotated together have the same angle, so each row holds its angles
// twice.
static void choose_angles(DataRequest *request, const DataInput *angles) {
    if (angles == NULL || angles->shape.dims.count != 4 || angles->shape.dims.items[3] % 2 != 0) {
        return;
    }
    const int64_t *dims = angles->shape.dims.items;
    const int64_t *strides = angles->shape.strides.items;
    DataInput halves = *angles;
    halves.shape.dims = (Integers){(const int64_t[]){dims[0], 2, dims[3] / 2}, 3};
    halves.shape.strides = (Integers){
        (const int64_t[]){strides[0], (int64_t)((uint64_t)dims[3] / 2 * (uint64_t)strides[3]),
                          strides[3]},
        3};
    request_give(request, DATA_MILD, &halves,
                 (Pattern){.row_axes = 1U << 0 | 1U << 2,
                           .usual = {.spread = 4, .noise = NOISE_UNIFORM},
                           .constant_rows = true});
}

void choose_structured_data(DataRequest *request) {
    const Graph *graph = request->computation->values.graph;
    for (size_t n = 0; graph != NULL && n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
#define INPUT(name)                                                                                \
    request_tensor(request, graph_node_tensor(graph, node, API_ATTR_OPERATION_##name))
        if (node_is(node, API_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR)) {
            choose_positions(request, node, INPUT(RESAMPLE_BWD_IDXDESC));
        } else if (node->row != NULL) {
            choose_angles(request, INPUT(ROPE_FWD_FREQSDESC));
            choose_angles(request, INPUT(ROPE_BWD_FREQSDESC));
        }
#undef INPUT
    }
}
