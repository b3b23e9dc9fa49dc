// The JSON of a graph to its description, its descriptors and the contents of its buffers.
#include "model/computation/problem.h"
#include "model/graph/graph_json.h"
#include "replay/plan/backend_plan.h"
#include "replay/plan/graph_contents.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Graph graph = {0};
    Error error;
    if (graph_read_json(fuzz_input(data, size), &arena, &graph, &error)) {
        problem_of_graph(&graph, &arena);
        bool planned = backend_plan_build(&graph, false, &arena, &(BackendPlan){0}, &error);
        for (size_t i = 0; planned && i < graph.tensor_count; i++) {
            graph_contents_choose(&graph, graph.tensors[i], &(Buffer){0});
        }
    }
    arena_free(&arena);
    return 0;
}
