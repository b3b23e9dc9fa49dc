// Dropout and the spatial transformer.
#include "model/api/rows.h"

const ApiDescriptor api_dropout = {
    DESCRIPTOR_NAMES("Dropout"),
    .setters = {{"cudnnSetDropoutDescriptor", .depends_on = "withoutStates"},
                {"cudnnRestoreDropoutDescriptor", .depends_on = "withStates"}},
};

static const ApiDescriptor transformer = {
    DESCRIPTOR_NAMES("SpatialTransformer"),
    .set_marker = "outputTensorNbDims",
    .setters = {{.function = "cudnnSetSpatialTransformerNdDescriptor"}},
};

#define DROPOUT DESCRIPTOR("dropoutDesc", api_dropout)
#define DROPOUT_SETTER(function)                                                                   \
    SETUP(function, BLANK("dropoutDesc", api_dropout), HANDLE, FLOAT("dropout"),                   \
          BUFFER("states", "stateSizeInBytes", .role = ROLE_OUTPUT, .optional = true,              \
                 .query = "cudnnDropoutGetStatesSize"),                                            \
          SIZE("stateSizeInBytes"), SIZE("seed"))
#define MASK(use)                                                                                  \
    RESERVE("reserveSpace", "reserveSpaceSizeInBytes", use, "cudnnDropoutGetReserveSpaceSize"),    \
        SIZE("reserveSpaceSizeInBytes")
#define TRANSFORMER DESCRIPTOR("stDesc", transformer)

static const ApiFunction rows[] = {
    LIFETIME("Dropout", api_dropout),
    DROPOUT_SETTER("cudnnSetDropoutDescriptor"),
    DROPOUT_SETTER("cudnnRestoreDropoutDescriptor"),
    QUERY("cudnnDropoutGetStatesSize", HANDLE, RESULT("sizeInBytes")),
    QUERY("cudnnDropoutGetReserveSpaceSize", TENSOR("xdesc|dydesc"), RESULT("sizeInBytes")),
    COMPUTE("cudnnDropoutForward", "dropout_forward", HANDLE, DROPOUT, TENSOR_IN("xdesc", "x"),
            TENSOR_OUT("ydesc", "y"), MASK(ROLE_STATE_OUT)),
    COMPUTE("cudnnDropoutBackward", "dropout_backward", HANDLE, DROPOUT, TENSOR_IN("dydesc", "dy"),
            TENSOR_OUT("dxdesc", "dx"), MASK(ROLE_STATE_IN)),
    NOT_REISSUED("cudnnGetDropoutDescriptor", CALL_SETUP),

    LIFETIME("SpatialTransformer", transformer),
    SETUP("cudnnSetSpatialTransformerNdDescriptor", BLANK("stDesc", transformer),
          INT("samplerType"), INT("dataType"), INT("outputTensorNbDims"),
          INTS("dimA", "outputTensorNbDims")),
    COMPUTE("cudnnSpatialTfGridGeneratorForward", "grid_generator_forward", HANDLE, TRANSFORMER,
            IN("theta", "thetaDesc"), OUT("grid", "gridDesc")),
    COMPUTE("cudnnSpatialTfGridGeneratorBackward", "grid_generator_backward", HANDLE, TRANSFORMER,
            IN("dgrid", "gridDesc"), OUT("dtheta", "thetaDesc")),
    COMPUTE("cudnnSpatialTfSamplerForward", "grid_sampler_forward", HANDLE, TRANSFORMER,
            SCALAR("alpha"), TENSOR_IN("xDesc", "x"), IN("grid", "gridDesc"), SCALAR("beta"),
            TENSOR_OUT("yDesc", "y")),
    COMPUTE("cudnnSpatialTfSamplerBackward", "grid_sampler_backward", HANDLE, TRANSFORMER,
            SCALAR("alpha"), TENSOR_IN("xDesc", "x"), SCALAR("beta"), TENSOR_OUT("dxDesc", "dx"),
            SCALAR("alphaDgrid"), TENSOR_IN("dyDesc", "dy"), IN("grid", "gridDesc"),
            SCALAR("betaDgrid"), OUT("dgrid", "gridDesc")),
};

const ApiFamily api_sampling = {rows, COUNT_OF(rows)};
