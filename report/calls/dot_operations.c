// The operations and tensors of one graph execution.
#include <inttypes.h>

#include "model/computation/node_kind.h"
#include "report/calls/dot.h"

static size_t index_of(const Graph *graph, int64_t uid) {
    size_t index = 0;
    while (index < graph->tensor_count && graph->tensors[index]->uid != uid) {
        index++;
    }
    return index;
}

static void write_edges(FILE *out, const Graph *graph, size_t index) {
    const GraphNode *node = &graph->nodes[index];
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const char *name = attribute->json != NULL ? attribute->json : "";
        for (size_t k = 0; attribute_holds_tensors(attribute) && k < node->values[i].integers.count;
             k++) {
            size_t tensor = index_of(graph, node->values[i].integers.items[k]);
            bool writes = role_writes(attribute->role);
            fprintf(out, "  %c%zu -> %c%zu [label=\" %.*s\"];\n", writes ? 'o' : 't',
                    writes ? index : tensor, writes ? 't' : 'o', writes ? tensor : index,
                    (int)strcspn(name, "|"), name);
        }
    }
}

bool dot_write_operations(FILE *out, const Call *call, Catalog *catalog) {
    const CallValues *values = &catalog_computation(catalog, call)->values;
    const Graph *graph = values->graph;
    if (graph == NULL) {
        return false;
    }
    Arena arena = {0};
    Text label = {0};
    dot_add_line(&label, "%s, call %" PRIu64 "%s%s", call->place.function->name, call->place.number,
                 call_failed(call) ? ", returned " : "", call_failed(call) ? call->status : "");
    if (graph->engine.known) {
        dot_add_line(&label, "engine %" PRId64, graph->engine.index);
    }
    dot_begin(out, &label);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const GraphTensor *tensor = graph->tensors[t];
        if (values->tensor_names[t] != NULL) {
            dot_add_line(&label, "%s", values->tensor_names[t]);
        }
        dot_add_line(&label, "uid %" PRId64 "%s%s", tensor->uid,
                     tensor->is_virtual ? ", virtual" : "", tensor->by_value ? ", by value" : "");
        dot_add_tensor(&label, &tensor->shape);
        dot_node(out, 't', t, &label,
                 tensor->is_virtual ? "style=\"rounded,dashed\"" : "style=rounded");
    }
    for (size_t n = 0; n < graph->node_count; n++) {
        dot_add_line(&label, "%s", graph_node_kind(&graph->nodes[n], &arena));
        dot_node(out, 'o', n, &label, "style=filled, fillcolor=\"#dce9fa\"");
        write_edges(out, graph, n);
    }
    fputs("}\n", out);
    text_free(&label);
    arena_free(&arena);
    return true;
}
