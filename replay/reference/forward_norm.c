#include "replay/reference/forward_norm.h"

#include "replay/reference/norms.h"

// The frameworks' default. A backward graph seldom has the forward call's own.
static const double USUAL_EPSILON = 1e-5;

typedef struct {
    int type, x, mean, inverse_deviation;
} Statistics;

static const Statistics readers[] = {
    {API_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR, OF(NORM_BWD_XDESC), OF(NORM_BWD_MEAN_DESC),
     OF(NORM_BWD_INV_VARIANCE_DESC)},
    {API_BACKEND_OPERATION_BN_BWD_WEIGHTS_DESCRIPTOR, OF(BN_BWD_WEIGHTS_X_DESC),
     OF(BN_BWD_WEIGHTS_MEAN_DESC), OF(BN_BWD_WEIGHTS_INVSTD_DESC)},
};

// An RMS norm has no mean.
static void add_statistics(Node node, const Statistics *attributes) {
    Builder *builder = node.builder;
    const GraphTensor *input = node_tensor(node, attributes->x);
    const GraphTensor *mean = node_tensor(node, attributes->mean);
    const GraphTensor *inverse = node_tensor(node, attributes->inverse_deviation);
    if (input == NULL || !tensor_is_in_buffer(inverse)) {
        return;
    }
    RefId x = node.value_of(builder, input->uid);
    RefId epsilon = node_input(node, OF(NORM_BWD_EPSILON_DESC));
    RefShape shape = tensor_shape(builder, inverse);
    builder->compute_type = REF_EXACT;
    bool centres =
        tensor_is_in_buffer(mean) && node_integer(node, OF(NORM_BWD_MODE)) != API_RMS_NORM;
    Moments moments =
        build_moments(builder, x, shape,
                      epsilon != 0 ? epsilon : build_constant(builder, USUAL_EPSILON), centres);
    if (centres) {
        build_output(builder, tensor_in_buffer(builder, mean), moments.mean);
    }
    build_output(builder, tensor_in_buffer(builder, inverse), moments.inverse_deviation);
}

void forward_norm(Node node) {
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (readers[i].type == node.node->row->type) {
            add_statistics(node, &readers[i]);
        }
    }
}
