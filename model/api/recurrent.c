// Recurrent networks: the API of 8.0 on, and the one before it, which 9.0 dropped.
#include "model/api/forward_calls.h"
#include "model/api/missing_sequences.h"
#include "model/api/rows.h"
#include "model/api/successors.h"

static const ApiDescriptor rnn = {
    DESCRIPTOR_NAMES("RNN"),
    .set_marker = "numLayers",
    .setters = {{.function = "cudnnSetRNNDescriptor_v8"},
                {"cudnnRNNSetClip_v8", UNLESS("clipMode", API_RNN_CLIP_NONE)},
                {"cudnnBuildRNNDynamic", .depends_on = "miniBatch"}},
    .complete = complete_rnn,
    .holds_sizes = true,
};

static const ApiDescriptor old_rnn = {
    DESCRIPTOR_NAMES("RNN"),
    .set_marker = "numLayers",
    .setters = {{.function = "cudnnSetRNNDescriptor_v6"},
                {"cudnnSetRNNMatrixMathType", UNLESS("mathMode|math_mode", API_DEFAULT_MATH)},
                {"cudnnSetRNNBiasMode", UNLESS("biasMode", API_RNN_DOUBLE_BIAS)},
                {"cudnnSetRNNPaddingMode", UNLESS("auxFlags|paddingMode", 0)},
                {"cudnnSetRNNProjectionLayers", .depends_on = "outProjSize"},
                // 8.x lets the old calls take a descriptor that was set the new way.
                {"cudnnSetRNNDescriptor_v8", .depends_on = "inputSize"}},
    .complete = complete_rnn,
    .holds_sizes = true,
};

static const ApiDescriptor rnn_data = {
    DESCRIPTOR_NAMES("RNNData"),
    .set_marker = "batchSize",
    .setters = {{.function = "cudnnSetRNNDataDescriptor"}},
    .complete = complete_rnn_data,
    .holds_sizes = true,
};

// clang-format off
#define RNN DESCRIPTOR("rnnDesc", rnn)
#define DATA(logged) DESCRIPTOR(logged, rnn_data)
#define DROPOUT DESCRIPTOR("dropoutDesc", api_dropout)
#define LENGTHS IN("devSeqLengths", "xDesc.seqLengthArray")
#define WEIGHTS(logged, use) \
    SIZE("weightSpaceSize"), \
    BUFFER(logged, "weightSpaceSize", .role = (use), .type_from = "rnnDesc", \
           .query = "cudnnGetRNNWeightSpaceSize")
#define SPACES(reserve_role) \
    SIZE("workSpaceSize"), \
    BUFFER("workSpace", "workSpaceSize", .role = ROLE_WORKSPACE, \
           .query = "cudnnGetRNNTempSpaceSizes", .query_result = "workSpaceSize"), \
    SIZE("reserveSpaceSize"), \
    BUFFER("reserveSpace", "reserveSpaceSize", .role = (reserve_role), \
           .query = "cudnnGetRNNTempSpaceSizes", .query_result = "reserveSpaceSize")

#define OLD_RNN DESCRIPTOR("rnnDesc", old_rnn)
#define OLD_BLANK BLANK("rnnDesc", old_rnn)
#define OLD_SHAPE \
    INT("hiddenSize"), INT("numLayers"), DROPOUT, INT("inputMode"), INT("direction|bidirectional"), \
    INT("cellMode|mode")
#define STEPS(logged) \
    {ARGUMENT_DESCRIPTORS, .name = (logged), .descriptor = &api_tensor, .length = "seqLength"}
#define SEQUENCE(descriptor, data, use) \
    STEPS(descriptor), BUFFER(data, descriptor, .role = (use), .length = "seqLength")
#define PACKED(descriptor, data, use) DATA(descriptor), BUFFER(data, descriptor, .role = (use))
#define UNUSED(descriptor, data) \
    {ARGUMENT_NULL, .name = (descriptor)}, {ARGUMENT_NULL, .name = (data)}
#define OLD_WEIGHTS FILTER("wDesc"), IN("w", "wDesc")
#define OLD_FORWARD(form) \
    form("xDesc", "x", ROLE_INPUT), TENSOR_IN("hxDesc", "hx"), TENSOR_IN("cxDesc", "cx"), \
    OLD_WEIGHTS, form("yDesc", "y", ROLE_OUTPUT), TENSOR_OUT("hyDesc", "hy"), \
    TENSOR_OUT("cyDesc", "cy")
#define OLD_ATTENTION \
    UNUSED("kDesc", "keys"), UNUSED("cDesc", "cAttn"), UNUSED("iDesc", "iAttn"), \
    UNUSED("qDesc", "queries")
#define OLD_BACKWARD(form) \
    TENSOR_IN("dhyDesc", "dhy"), TENSOR_IN("dcyDesc", "dcy"), OLD_WEIGHTS, \
    TENSOR_IN("hxDesc", "hx"), TENSOR_IN("cxDesc", "cx"), form("dxDesc", "dx", ROLE_OUTPUT), \
    TENSOR_OUT("dhxDesc", "dhx"), TENSOR_OUT("dcxDesc", "dcx")
#define OLD_GRADIENTS(form, query) \
    form("xDesc", "x", ROLE_INPUT), TENSOR_IN("hxDesc", "hx"), form("yDesc", "y", ROLE_INPUT), \
    OLD_WORKSPACE(query), FILTER("dwDesc"), UPDATE("dw", "dwDesc")
#define OLD_WORKSPACE(query) \
    WORKSPACE("workSpace|workspace", "workSpaceSizeInBytes", query), SIZE("workSpaceSizeInBytes")
#define OLD_RESERVE(use, query) \
    RESERVE("reserveSpace", "reserveSpaceSizeInBytes", use, query), SIZE("reserveSpaceSizeInBytes")
#define OLD_LAYER(function) \
    SETUP(function, HANDLE, OLD_RNN, INT("pseudoLayer"), TENSOR("xDesc"), FILTER("wDesc"), \
          WORKSPACE("w", "wDesc", NULL), INT("linLayerID"), BLANK("partDesc", api_filter), \
          RESULT("part"))
#define SUCCESSOR(function, translate) \
    .successor = {(function), (translate), "the input's type and size went into the RNN descriptor", 9}
#define WORKSPACE_QUERY "cudnnGetRNNWorkspaceSize"
#define RESERVE_QUERY "cudnnGetRNNTrainingReserveSize"
// clang-format on

static const ApiFunction rows[] = {
    LIFETIME("RNN", rnn),
    LIFETIME("RNNData", rnn_data),
    {SETUP("cudnnSetRNNDescriptor_v8", BLANK("rnnDesc", rnn), INT("algo"), INT("cellMode|mode"),
           INT_OR("biasMode", 2), INT("dirMode|bidirectional"), INT("inputMode"), INT("dataType"),
           INT("mathPrec"), INT_OR("mathType|mathMode|math_mode", 0), INT("inputSize"),
           INT("hiddenSize"), INT("projSize|recProjSize"), INT("numLayers"), DROPOUT,
           INT_OR("auxFlags|paddingMode", 0))},
    {SETUP("cudnnRNNSetClip_v8", BLANK("rnnDesc", rnn), INT("clipMode"), INT("clipNanOpt"),
           DOUBLE("lclip"), DOUBLE("rclip"))},
    {SETUP("cudnnRNNSetClip_v9", BLANK("rnnDesc", rnn), INT("clipMode"), DOUBLE("lclip"),
           DOUBLE("rclip"))},
    {SETUP("cudnnBuildRNNDynamic", HANDLE, BLANK("rnnDesc", rnn), INT("miniBatch"))},
    {SETUP("cudnnSetRNNDataDescriptor", BLANK("rnnDataDesc", rnn_data), INT("dataType"),
           ENUM("layout", cudnnRNNDataLayout_t), INT("maxSeqLength"), INT("batchSize"),
           INT("vectorSize"), INTS("seqLengthArray", "batchSize"), SCALAR("paddingFill"))},
    {QUERY("cudnnGetRNNWeightSpaceSize", HANDLE, RNN, RESULT("sizeInBytes"))},
    // Before 8.9 the mode is not logged; training needs the most.
    {QUERY("cudnnGetRNNTempSpaceSizes", HANDLE, RNN, INT_OR("fwdMode", 1), DATA("xDesc"),
           RESULT("workSpaceSize"), RESULT("reserveSpaceSize"))},
    {SETUP("cudnnGetRNNWeightParams", HANDLE, RNN, INT("pseudoLayer"),
           WEIGHTS("weightSpace", ROLE_WORKSPACE), INT("linLayerID"), BLANK("mDesc", api_tensor),
           RESULT("mAddr"), BLANK("bDesc", api_tensor), RESULT("bAddr"))},
    {COMPUTE("cudnnRNNForward", "rnn_forward", HANDLE, RNN, ENUM("fwdMode", cudnnForwardMode_t),
             LENGTHS, DATA("xDesc"), IN("x", "xDesc"), DATA("yDesc"), OUT("y", "yDesc"),
             TENSOR_IN("hDesc", "hx"), OUT("hy", "hDesc"), TENSOR_IN("cDesc", "cx"),
             OUT("cy", "cDesc"), WEIGHTS("weightSpace", ROLE_INPUT), SPACES(ROLE_STATE_OUT)),
     .complete = complete_rnn_call},
    {COMPUTE("cudnnRNNBackwardData_v8", "rnn_backward_data", HANDLE, RNN, LENGTHS, DATA("yDesc"),
             IN("y", "yDesc"), IN("dy", "yDesc"), DATA("xDesc"), OUT("dx", "xDesc"),
             TENSOR_IN("hDesc", "hx"), IN("dhy", "hDesc"), OUT("dhx", "hDesc"),
             TENSOR_IN("cDesc", "cx"), IN("dcy", "cDesc"), OUT("dcx", "cDesc"),
             WEIGHTS("weightSpace", ROLE_INPUT), SPACES(ROLE_STATE_UPDATE)),
     .complete = complete_rnn_call, FORWARD_CALL("cudnnRNNForward", derive_rnn_forward)},
    {COMPUTE("cudnnRNNBackwardWeights_v8", "rnn_backward_weights", HANDLE, RNN,
             ENUM("addGrad", cudnnWgradMode_t), LENGTHS, DATA("xDesc"), IN("x", "xDesc"),
             TENSOR_IN("hDesc", "hx"), DATA("yDesc"), IN("y", "yDesc"),
             WEIGHTS("dweightSpace", ROLE_UPDATE), SPACES(ROLE_STATE_IN)),
     .complete = complete_rnn_call, .flags = FUNCTION_READS_KEPT_GRADIENTS,
     FORWARD_CALL("cudnnRNNBackwardData_v8", derive_rnn_backward_data)},
    {NOT_REISSUED("cudnnGetRNNDescriptor_v8", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetRNNDataDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnRNNGetClip_v8", CALL_SETUP)},
    {NOT_REISSUED("cudnnRNNGetClip_v9", CALL_SETUP)},

    {SETTER_ONLY("cudnnSetRNNDescriptor_v6", HANDLE, OLD_BLANK, OLD_SHAPE, INT("algo"),
                 INT("mathPrec"))},
    {SETTER_ONLY("cudnnSetRNNMatrixMathType", OLD_BLANK, INT("mathMode|math_mode"))},
    {SETTER_ONLY("cudnnSetRNNBiasMode", OLD_BLANK, INT("biasMode"))},
    {SETTER_ONLY("cudnnSetRNNPaddingMode", OLD_BLANK, INT("auxFlags|paddingMode"))},
    {SETTER_ONLY("cudnnSetRNNProjectionLayers", HANDLE, OLD_BLANK, INT("projSize|recProjSize"),
                 INT("outProjSize"))},
    {QUERY(WORKSPACE_QUERY, HANDLE, OLD_RNN, INT("seqLength"), STEPS("xDesc|dxDesc"),
           RESULT("sizeInBytes")),
     .flags = FUNCTION_PART_OF_STEPS,
     SUCCESSOR("cudnnGetRNNTempSpaceSizes", translate_rnn_training)},
    {QUERY(RESERVE_QUERY, HANDLE, OLD_RNN, INT("seqLength"), STEPS("xDesc|dxDesc"),
           RESULT("sizeInBytes")),
     .flags = FUNCTION_PART_OF_STEPS,
     SUCCESSOR("cudnnGetRNNTempSpaceSizes", translate_rnn_training)},
    {QUERY("cudnnGetRNNParamsSize", HANDLE, OLD_RNN, TENSOR("xDesc"), RESULT("sizeInBytes"),
           INT("weightsDataType")),
     SUCCESSOR("cudnnGetRNNWeightSpaceSize", translate_rnn_call)},
    {OLD_LAYER("cudnnGetRNNLinLayerMatrixParams"), NESTS_BEFORE_8("cudnnSetFilterNdDescriptor", 1),
     SUCCESSOR("cudnnGetRNNWeightParams", translate_rnn_call)},
    {OLD_LAYER("cudnnGetRNNLinLayerBiasParams"), NESTS_BEFORE_8("cudnnSetFilterNdDescriptor", 1),
     SUCCESSOR("cudnnGetRNNWeightParams", translate_rnn_call)},
    {COMPUTE("cudnnRNNForwardInference", "rnn_forward", HANDLE, OLD_RNN, INT("seqLength"),
             OLD_FORWARD(SEQUENCE), OLD_WORKSPACE(WORKSPACE_QUERY)),
     NESTS_BEFORE_8(WORKSPACE_QUERY "|" RESERVE_QUERY, 1), .complete = complete_old_rnn_call,
     SUCCESSOR("cudnnRNNForward", translate_rnn_inference)},
    {COMPUTE("cudnnRNNForwardTraining", "rnn_forward", HANDLE, OLD_RNN, INT("seqLength"),
             OLD_FORWARD(SEQUENCE), OLD_WORKSPACE(WORKSPACE_QUERY),
             OLD_RESERVE(ROLE_STATE_OUT, RESERVE_QUERY)),
     NESTS_BEFORE_8(WORKSPACE_QUERY "|" RESERVE_QUERY, 1), .complete = complete_old_rnn_call,
     .flags = FUNCTION_TRAINS, SUCCESSOR("cudnnRNNForward", translate_rnn_training)},
    {COMPUTE("cudnnRNNBackwardData", "rnn_backward_data", HANDLE, OLD_RNN, INT("seqLength"),
             SEQUENCE("yDesc", "y", ROLE_INPUT), SEQUENCE("dyDesc", "dy", ROLE_INPUT),
             OLD_BACKWARD(SEQUENCE), OLD_WORKSPACE(WORKSPACE_QUERY),
             OLD_RESERVE(ROLE_STATE_UPDATE, RESERVE_QUERY)),
     NESTS_BEFORE_8(WORKSPACE_QUERY "|" RESERVE_QUERY, 1), .complete = complete_old_rnn_call,
     FORWARD_CALL("cudnnRNNForwardTraining", derive_old_rnn_forward),
     SUCCESSOR("cudnnRNNBackwardData_v8", translate_rnn_call)},
    {COMPUTE("cudnnRNNBackwardWeights", "rnn_backward_weights", HANDLE, OLD_RNN, INT("seqLength"),
             OLD_GRADIENTS(SEQUENCE, WORKSPACE_QUERY), OLD_RESERVE(ROLE_STATE_IN, RESERVE_QUERY)),
     NESTS_BEFORE_8(WORKSPACE_QUERY "|" RESERVE_QUERY, 1), .complete = complete_old_rnn_call,
     .flags = FUNCTION_READS_KEPT_GRADIENTS,
     FORWARD_CALL("cudnnRNNBackwardData", derive_old_rnn_backward_data),
     SUCCESSOR("cudnnRNNBackwardWeights_v8", translate_rnn_call)},
    {COMPUTE("cudnnRNNForwardInferenceEx", "rnn_forward", HANDLE, OLD_RNN, OLD_FORWARD(PACKED),
             OLD_ATTENTION, OLD_WORKSPACE(NULL)),
     .flags = FUNCTION_DESCRIBES_STEPS, SUCCESSOR("cudnnRNNForward", translate_rnn_inference)},
    {COMPUTE("cudnnRNNForwardTrainingEx", "rnn_forward", HANDLE, OLD_RNN, OLD_FORWARD(PACKED),
             OLD_ATTENTION, OLD_WORKSPACE(NULL), OLD_RESERVE(ROLE_STATE_OUT, NULL)),
     .flags = FUNCTION_DESCRIBES_STEPS | FUNCTION_TRAINS,
     SUCCESSOR("cudnnRNNForward", translate_rnn_training)},
    {COMPUTE("cudnnRNNBackwardDataEx", "rnn_backward_data", HANDLE, OLD_RNN,
             PACKED("yDesc", "y", ROLE_INPUT), PACKED("dyDesc", "dy", ROLE_INPUT),
             UNUSED("dcDesc", "dcAttn"), OLD_BACKWARD(PACKED), UNUSED("dkDesc", "dkeys"),
             OLD_WORKSPACE(NULL), OLD_RESERVE(ROLE_STATE_UPDATE, NULL)),
     .flags = FUNCTION_DESCRIBES_STEPS,
     FORWARD_CALL("cudnnRNNForwardTrainingEx", derive_old_rnn_forward),
     SUCCESSOR("cudnnRNNBackwardData_v8", translate_rnn_call)},
    {COMPUTE("cudnnRNNBackwardWeightsEx", "rnn_backward_weights", HANDLE, OLD_RNN,
             OLD_GRADIENTS(PACKED, NULL), OLD_RESERVE(ROLE_STATE_IN, NULL)),
     .flags = FUNCTION_DESCRIBES_STEPS | FUNCTION_READS_KEPT_GRADIENTS,
     FORWARD_CALL("cudnnRNNBackwardDataEx", derive_old_rnn_backward_data),
     SUCCESSOR("cudnnRNNBackwardWeights_v8", translate_rnn_call)},
    {NOT_REISSUED("cudnnSetRNNDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnSetRNNDescriptor_v5", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetRNNDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetRNNDescriptor_v6", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetRNNMatrixMathType", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetRNNBiasMode", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetRNNPaddingMode", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetRNNProjectionLayers", CALL_SETUP)},
    {NOT_REISSUED("cudnnRNNSetClip", CALL_SETUP)},
    {NOT_REISSUED("cudnnRNNGetClip", CALL_SETUP)},
    {NOT_REISSUED("cudnnCreatePersistentRNNPlan", CALL_SETUP)},
    {NOT_REISSUED("cudnnSetPersistentRNNPlan", CALL_SETUP)},
    {NOT_REISSUED("cudnnDestroyPersistentRNNPlan", CALL_SETUP)},
    {NOT_REISSUED("cudnnCreateAlgorithmDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnDestroyAlgorithmDescriptor", CALL_SETUP)},
};

const ApiFamily api_recurrent = {rows, COUNT_OF(rows)};
