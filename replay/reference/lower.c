#include "replay/reference/lower.h"

#include "replay/reference/activation.h"
#include "replay/reference/batch_norm.h"
#include "replay/reference/convolution.h"
#include "replay/reference/ctc.h"
#include "replay/reference/graph.h"
#include "replay/reference/pooling.h"
#include "replay/reference/rnn.h"
#include "replay/reference/tensor_operations.h"
#include "replay/reference/transformer.h"

typedef void Lowering(Builder *builder);

// The legacy calls that have a reference, by the `kind` of their function's row.
static const struct {
    const char *kinds; // "one|another"
    Lowering *lower;
} legacy_lowerings[] = {
    {"convolution_forward|fused_convolution_forward|convolution_backward_data|"
     "convolution_backward_filter",
     lower_legacy_convolution},
    {"batch_norm_inference|normalization_inference", lower_batch_norm_inference},
    {"batch_norm_forward|normalization_forward", lower_batch_norm_forward},
    {"batch_norm_backward|normalization_backward", lower_batch_norm_backward},
    {"rnn_forward", lower_rnn_forward},
    {"rnn_backward_data", lower_rnn_backward_data},
    {"rnn_backward_weights", lower_rnn_backward_weights},
    {"activation_forward", lower_activation_forward},
    {"activation_backward", lower_activation_backward},
    {"softmax_forward", lower_softmax_forward},
    {"softmax_backward", lower_softmax_backward},
    {"pooling_forward", lower_pooling_forward},
    {"pooling_backward", lower_pooling_backward},
    {"lrn_forward", lower_lrn_forward},
    {"lrn_backward", lower_lrn_backward},
    {"set_tensor", lower_set_tensor},
    {"scale_tensor", lower_scale_tensor},
    {"add_tensor", lower_add_tensor},
    {"op_tensor", lower_op_tensor},
    {"reduce_tensor", lower_reduce_tensor},
    {"grid_generator_forward", lower_grid_generator_forward},
    {"grid_generator_backward", lower_grid_generator_backward},
    {"grid_sampler_forward", lower_grid_sampler_forward},
    {"grid_sampler_backward", lower_grid_sampler_backward},
    {"ctc_loss", lower_ctc_loss},
    {"transform_tensor|transform_filter", lower_transform_tensor},
    {"convolution_backward_bias", lower_backward_bias},
    {"dropout_forward|dropout_backward", lower_dropout},
};

static Lowering *legacy_lowering(const ApiFunction *function) {
    for (size_t i = 0; function->kind != NULL && i < COUNT_OF(legacy_lowerings); i++) {
        if (slice_is_any(slice_of(function->kind), legacy_lowerings[i].kinds)) {
            return legacy_lowerings[i].lower;
        }
    }
    return NULL;
}

bool function_has_reference(const ApiFunction *function) {
    return function->reissue == REISSUE_GRAPH || legacy_lowering(function) != NULL;
}

void lower_into_builder(Builder *builder) {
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
    Lowering *lower = legacy_lowering(function);
    if (lower != NULL) {
        lower(builder);
    } else {
        builder_fail(builder, "there is no reference for this function");
    }
}

const Reference *reference_of_call(const Computation *computation, const Recipe *recipe,
                                   Arena *arena, Error *error) {
    Builder builder = {.recipe = recipe, .values = &computation->values};
    lower_into_builder(&builder);
    return builder_finish(&builder, arena, error);
}
