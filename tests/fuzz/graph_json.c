// The JSON of a graph to its description, its properties, its descriptors and the contents of its
// buffers.
#include "model/graph/graph_json.h"
#include "model/computation/describe_graph.h"
#include "model/computation/graph_properties.h"
#include "model/patterns/attention_recognise.h"
#include "model/patterns/tensor_names.h"
#include "replay/plan/backend_plan.h"
#include "replay/plan/graph_contents.h"
#include "tests/fuzz/fuzz.h"

static void format_property(void *text, const Property *property) {
    value_format(text, &property->value);
}

static void describe(const Graph *graph, Arena *arena) {
    CallValues values = {.graph = graph};
    Wiring wiring = wiring_of(graph);
    values.attention = attention_recognise(&wiring, arena);
    values.tensor_names = tensor_names_of(&wiring, values.attention, arena);
    wiring_free(&wiring);

    Text text = {0};
    Problem problem = describe_graph(&values, convolution_of_values(&values, arena), arena);
    problem_format(&text, &problem);
    graph_properties_visit(&values, true,
                           &(PropertyVisitor){format_property, &text, true, .arena = arena});
    text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Graph graph = {0};
    Error error;
    if (graph_read_json(fuzz_input(data, size), &arena, &graph, &error)) {
        describe(&graph, &arena);
        bool planned = backend_plan_build(&graph, false, &arena, &(BackendPlan){0}, &error);
        for (size_t i = 0; planned && i < graph.tensor_count; i++) {
            graph_contents_choose(&graph, graph.tensors[i], &(Buffer){0});
        }
    }
    arena_free(&arena);
    return 0;
}
