// Dropout and the spatial transformer.
#include "model/api/forward_calls.h"
#include "model/api/missing_arguments.h"
#include "model/api/rows.h"

static const ApiDescriptor transformer = {
    DESCRIPTOR_NAMES("SpatialTransformer"),
    .set_marker = "outputTensorNbDims",
    .setters = {{.function = "cudnnSetSpatialTransformerNdDescriptor"}},
    .complete = complete_transformer,
    .holds_sizes = true,
};

static bool always(const Argument *arguments) {
    (void)arguments;
    return true;
}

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
    {DROPOUT_SETTER("cudnnSetDropoutDescriptor"), NESTS("cudnnDropoutGetStatesSize", 1)},
    {DROPOUT_SETTER("cudnnRestoreDropoutDescriptor"), NESTS("cudnnDropoutGetStatesSize", 1)},
    {QUERY("cudnnDropoutGetStatesSize", HANDLE, RESULT("sizeInBytes"))},
    {QUERY("cudnnDropoutGetReserveSpaceSize", TENSOR("xdesc|dydesc"), RESULT("sizeInBytes"))},
    {COMPUTE("cudnnDropoutForward", "dropout_forward", HANDLE, DROPOUT, TENSOR_IN("xdesc", "x"),
             TENSOR_OUT("ydesc", "y"), MASK(ROLE_STATE_OUT)),
     NESTS("cudnnDropoutGetReserveSpaceSize", 1)},
    {COMPUTE("cudnnDropoutBackward", "dropout_backward", HANDLE, DROPOUT, TENSOR_IN("dydesc", "dy"),
             TENSOR_OUT("dxdesc", "dx"), MASK(ROLE_STATE_IN)),
     NESTS("cudnnDropoutGetReserveSpaceSize", 1),
     FORWARD_CALL("cudnnDropoutForward", derive_dropout_forward)},
    {NOT_REISSUED("cudnnGetDropoutDescriptor", CALL_SETUP)},

    LIFETIME("SpatialTransformer", transformer),
    {SETUP("cudnnSetSpatialTransformerNdDescriptor", BLANK("stDesc", transformer),
           INT("samplerType"), INT("dataType"), INT("outputTensorNbDims"),
           INTS("dimA", "outputTensorNbDims"))},
    {COMPUTE("cudnnSpatialTfGridGeneratorForward", "grid_generator_forward", HANDLE, TRANSFORMER,
             IN("theta", "thetaDesc"), OUT("grid", "gridDesc")),
     .complete = complete_transformer_call},
    {COMPUTE("cudnnSpatialTfGridGeneratorBackward", "grid_generator_backward", HANDLE, TRANSFORMER,
             IN("dgrid", "gridDesc"), OUT("dtheta", "thetaDesc")),
     .complete = complete_transformer_call, .sums_atomically = always},
    {COMPUTE("cudnnSpatialTfSamplerForward", "grid_sampler_forward", HANDLE, TRANSFORMER,
             SCALAR("alpha"), TENSOR_IN("xDesc", "x"), IN("grid", "gridDesc"), SCALAR("beta"),
             TENSOR_OUT("yDesc", "y")),
     .complete = complete_transformer_call},
    {COMPUTE("cudnnSpatialTfSamplerBackward", "grid_sampler_backward", HANDLE, TRANSFORMER,
             SCALAR("alpha"), TENSOR_IN("xDesc", "x"), SCALAR("beta"), TENSOR_OUT("dxDesc", "dx"),
             SCALAR("alphaDgrid"), TENSOR_IN("dyDesc", "dy"), IN("grid", "gridDesc"),
             SCALAR("betaDgrid"), BLENDED("dgrid", "gridDesc", "betaDgrid")),
     NESTS("cudnnScaleTensor", 1), .complete = complete_transformer_call,
     .sums_atomically = always},
};

const ApiFamily api_sampling = {rows, COUNT_OF(rows)};
