#include "replay/reference/forward.h"

#include "replay/reference/forward_attention.h"
#include "replay/reference/forward_legacy.h"
#include "replay/reference/forward_norm.h"
#include "replay/reference/graph.h"
#include "replay/reference/resample.h"

static void add_graph_results(Builder *builder) {
    const Graph *graph = builder->values->graph;
    const Attention *attention = builder->values->attention;
    if (attention != NULL && attention->settings.is_backward) {
        forward_attention(builder);
    }
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const Node backward = {builder, graph, node, graph_value_of};
        forward_norm(backward);
        restore_resample_result(backward);
    }
}

// Lowering a part of the backward graph may have added outputs of the backward call.
static void keep_only_inputs(Builder *builder) {
    size_t kept = 0;
    for (size_t i = 0; i < builder->outputs.count && !builder->failed; i++) {
        RefOutput output = builder->outputs.items[i];
        int buffer = builder->tensors.items[output.tensor].buffer;
        if (!role_writes(builder->recipe->buffers[buffer].role)) {
            builder->outputs.items[kept++] = output;
        }
    }
    builder->outputs.count = kept;
}

const Reference *forward_of_call(const Computation *computation, const Recipe *recipe, Arena *arena,
                                 Error *error) {
    Builder builder = {.recipe = recipe, .values = &computation->values};
    if (recipe->function->reissue == REISSUE_GRAPH) {
        add_graph_results(&builder);
    } else {
        forward_legacy(&builder);
    }
    keep_only_inputs(&builder);
    bool is_needless = builder.outputs.count == 0 && !builder.failed;
    return builder_finish(&builder, arena, is_needless ? &(Error){""} : error);
}
