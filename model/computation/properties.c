#include "model/computation/properties.h"

#include <math.h>

#include "model/computation/argument_properties.h"
#include "model/computation/graph_properties.h"

static void visit_operand(PropertyVisitor *visitor, uint64_t place, const char *name,
                          const Tensor *shape) {
    visitor->owner = visitor->wants_owners ? name : NULL;
    property_visit_shape(visitor, SCOPE_SHAPE, place, shape);
    visitor->owner = NULL;
}

static void visit_setting(PropertyVisitor *visitor, const char *name, PropertyValue value) {
    property_visit(visitor, SCOPE_SETTING, 0, name, value);
}

// Both APIs give a convolution the same properties. The graph API takes its factors as floats.
static void visit_convolution(const Convolution *convolution, PropertyVisitor *visitor) {
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        visit_operand(visitor, i + 1, convolution->names[i], &convolution->tensors[i]);
    }
    visit_setting(visitor, "padding before", value_of_integers(convolution->lower_pad));
    visit_setting(visitor, "padding after", value_of_integers(convolution->upper_pad));
    visit_setting(visitor, "stride", value_of_integers(convolution->stride));
    visit_setting(visitor, "dilation", value_of_integers(convolution->dilation));
    visit_setting(visitor, "groups",
                  value_of_integer(convolution_groups_by_channels(convolution), NULL));
    visit_setting(visitor, "mode", value_of_integer(convolution->mode, "cudnnConvolutionMode_t"));
    visit_setting(visitor, "compute type",
                  value_of_integer(convolution->compute_type, "cudnnDataType_t"));
    visit_setting(visitor, "alpha", value_of_real(convolution->alpha, true));
    visit_setting(visitor, "beta", value_of_real(convolution->beta, true));
    if (convolution->has_bias) {
        visit_operand(visitor, CONVOLUTION_TENSORS + 1, "z", &convolution->z);
        visit_operand(visitor, CONVOLUTION_TENSORS + 2, "bias", &convolution->bias);
        visit_setting(visitor, "factor of z", value_of_real(convolution->z_factor, true));
        visit_setting(visitor, "activation",
                      value_of_integer(convolution->activation, "cudnnActivationMode_t"));
    }
}

// What both cudnn-frontend's log and cuDNN's own tell of an attention. Either may lack the scale or
// the probability of dropout, so those two have the scope `of_reals`.
static void visit_attention(const AttentionSettings *settings, PropertyScope of_reals,
                            PropertyVisitor *visitor) {
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {
        {"batch", settings->batch},
        {"heads", settings->heads},
        {"key/value heads", settings->kv_heads},
        {"queries", settings->q_length},
        {"keys", settings->kv_length},
        {"head size", settings->head_size},
        {"head size of V", settings->v_head_size},
        {"window", settings->window},
        {"right bound", settings->right_bound},
        {"bottom right", settings->bottom_right},
        {"bias", settings->bias},
        {"padded", settings->padded == ANSWER_YES},
        {"ragged", settings->ragged == ANSWER_YES},
        {"ALiBi", settings->alibi == ANSWER_YES},
        {"paged", settings->paged},
        {"sink", settings->sink},
        {"has dropout", settings->dropout != 0},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        visit_setting(visitor, numbers[i].name, value_of_integer(numbers[i].value, NULL));
    }
    visit_setting(visitor, "type",
                  value_of_text(slice_of(settings->type != NULL ? settings->type->name : "")));
    visit_setting(visitor, "layout",
                  value_of_text(slice_of(settings->layout != NULL ? settings->layout : "")));
    if (!isnan(settings->scale)) {
        property_visit(visitor, of_reals, 0, "scale", value_of_real(settings->scale, true));
    }
    if (!isnan(settings->dropout)) {
        property_visit(visitor, of_reals, 0, "dropout", value_of_real(settings->dropout, true));
    }
}

void properties_visit(const CallValues *values, const Convolution *convolution,
                      PropertyVisitor *visitor) {
    bool is_convolution = convolution != NULL && convolution->is_whole_call;
    bool uses_graph_api = function_is_reissued_as(values->function, REISSUE_GRAPH);
    if (values->outlines_attention && values->attention != NULL) {
        visit_attention(&values->attention->settings, SCOPE_CONDITION, visitor);
        return;
    }
    if (values->origin == ORIGIN_FRONTEND && values->attention != NULL) {
        visit_attention(&values->attention->settings, SCOPE_SETTING, visitor);
    }
    if (is_convolution) {
        visit_convolution(convolution, visitor);
    } else if (!uses_graph_api) {
        argument_properties_visit_problem(values->arguments, visitor);
    }
    if (values->graph != NULL) {
        graph_properties_visit(values, !is_convolution, visitor);
    } else {
        argument_properties_visit_conditions(values, visitor);
    }
    visitor->owner = NULL;
    property_visit(visitor, SCOPE_CONDITION, uses_graph_api, "function",
                   value_of_text(slice_of(function_has(values->function, FUNCTION_USES_CUDA_GRAPH)
                                              ? "through a CUDA graph"
                                              : values->function->name)));
    if (values->engine->known) {
        engine_properties_visit(values->engine, visitor);
    }
}
