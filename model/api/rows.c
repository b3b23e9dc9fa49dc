// The descriptors that several families of functions take.
#include "model/api/rows.h"

#include "model/api/missing_arguments.h"

const ApiDescriptor api_tensor = {
    DESCRIPTOR_NAMES("Tensor"),
    .set_marker = "nbDims",
    .setters = {{.function = "cudnnSetTensorNdDescriptor"},
                {"cudnnSetTensorNdDescriptorEx", .depends_on = "scalarDimA"}},
    .complete = complete_tensor,
};

const ApiDescriptor api_filter = {
    DESCRIPTOR_NAMES("Filter"),
    .set_marker = "nbDims",
    .setters = {{.function = "cudnnSetFilterNdDescriptor"}},
    .complete = complete_filter,
};

const ApiDescriptor api_transform = {
    DESCRIPTOR_NAMES("TensorTransform"),
    .setters = {{.function = "cudnnSetTensorTransformDescriptor"}},
    .complete = complete_transform,
    .holds_sizes = true,
};

const ApiDescriptor api_activation = {
    DESCRIPTOR_NAMES("Activation"),
    .setters = {{.function = "cudnnSetActivationDescriptor"}},
    .complete = complete_activation,
};

const ApiDescriptor api_dropout = {
    DESCRIPTOR_NAMES("Dropout"),
    .setters = {{"cudnnSetDropoutDescriptor", .depends_on = "withoutStates", .needs_handle = true},
                {"cudnnRestoreDropoutDescriptor", .depends_on = "withStates", .needs_handle = true,
                 .has_random_states = true}},
    .complete = complete_dropout,
};
