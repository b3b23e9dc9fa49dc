#include "replay/reference/lower.h"

#include "replay/reference/convolution.h"
#include "replay/reference/graph.h"

// The legacy calls that have a reference, by the `kind` of their function's row.
static const struct {
    const char *kinds; // "one|another"
    void (*lower)(Builder *builder);
} legacy_lowerings[] = {
    {"convolution_forward|fused_convolution_forward|convolution_backward_data|"
     "convolution_backward_filter",
     lower_legacy_convolution},
};

void lower_call(Builder *builder) {
    const ApiFunction *function = builder->recipe->function;
    if (builder->recipe->skip_reason != NULL || function == NULL) {
        builder_fail(builder, "it cannot be replayed");
        return;
    }
    builder->compute_type = REF_FLOAT;
    if (function->reissue == REISSUE_GRAPH) {
        lower_graph(builder);
        return;
    }
    for (size_t i = 0; function->kind != NULL && i < COUNT_OF(legacy_lowerings); i++) {
        if (slice_is_any(slice_of(function->kind), legacy_lowerings[i].kinds)) {
            legacy_lowerings[i].lower(builder);
            return;
        }
    }
    builder_fail(builder, "there is no reference for this function");
}

const Reference *reference_of_call(const Computation *computation, const Recipe *recipe,
                                   Arena *arena, Error *error) {
    Builder builder = {.recipe = recipe, .values = &computation->values};
    lower_call(&builder);
    return builder_finish(&builder, arena, error);
}
