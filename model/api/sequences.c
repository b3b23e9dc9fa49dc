// Multi-head attention and the CTC loss.
#include "model/api/forward_calls.h"
#include "model/api/missing_sequences.h"
#include "model/api/rows.h"

static const ApiDescriptor attention = {
    DESCRIPTOR_NAMES("Attn"),
    .set_marker = "nHeads",
    .setters = {{.function = "cudnnSetAttnDescriptor"}},
    .holds_sizes = true,
};

static const ApiDescriptor sequence_data = {
    DESCRIPTOR_NAMES("SeqData"),
    .set_marker = "seqLengthArraySize",
    .setters = {{.function = "cudnnSetSeqDataDescriptor"}},
    .complete = complete_sequence_data,
    .holds_sizes = true,
};

static const ApiDescriptor ctc = {
    DESCRIPTOR_NAMES("CTCLoss"),
    .setters = {{.function = "cudnnSetCTCLossDescriptor"},
                {"cudnnSetCTCLossDescriptorEx", .depends_on = "normMode"},
                {"cudnnSetCTCLossDescriptor_v8", .depends_on = "maxLabelLength"}},
    .holds_sizes = true,
};

static const ApiAlgorithms ctc_algorithms = {
    "cudnnCTCLossAlgo_t",
    .count = API_CTC_LOSS_ALGO_NON_DETERMINISTIC + 1,
    .atomic = 1 << API_CTC_LOSS_ALGO_NON_DETERMINISTIC,
};

// clang-format off
#define ATTENTION DESCRIPTOR("attnDesc", attention)
#define DATA(logged) DESCRIPTOR(logged, sequence_data)
#define DATA_IN(descriptor, data) DATA(descriptor), IN(data, descriptor)
#define DATA_OUT(descriptor, data) DATA(descriptor), OUT(data, descriptor)
#define WINDOWS INTS("loWinIdx", NULL), INTS("hiWinIdx", NULL)
#define BUFFERS_QUERY "cudnnGetMultiHeadAttnBuffers"
#define WEIGHTS(logged, use) \
    BUFFER(logged, "weightSizeInBytes", .role = (use), .type_from = "attnDesc")
// Without a reserve space the call is an inference.
#define SPACES(reserve_role) \
    SIZE("workSpaceSizeInBytes"), \
    BUFFER("workSpace", "workSpaceSizeInBytes", .role = ROLE_WORKSPACE, .query = BUFFERS_QUERY, \
           .query_result = "workSpaceSizeInBytes"), \
    SIZE("reserveSpaceSizeInBytes"), \
    BUFFER("reserveSpace", "reserveSpaceSizeInBytes", .role = (reserve_role), .optional = true, \
           .query = BUFFERS_QUERY, .query_result = "reserveSpaceSizeInBytes")

#define CTC DESCRIPTOR("ctcLossDesc", ctc)
#define BLANK_CTC BLANK("ctcLossDesc", ctc)
#define PROBABILITIES TENSOR("probsDesc"), POSITIVE("probs", "probsDesc", ROLE_INPUT)
#define HOST_LABELS INTS("labels", NULL), INTS("labelLengths", NULL), INTS("inputLengths", NULL)
#define LOSSES OUT("costs", "costsDesc"), TENSOR_OUT("gradientsDesc", "gradients|gradout")
// clang-format on

static const ApiFunction rows[] = {
    LIFETIME("Attn", attention),
    LIFETIME("SeqData", sequence_data),
    {SETUP("cudnnSetAttnDescriptor", BLANK("attnDesc", attention), INT("attnMode|queryMap"),
           INT("nHeads"), DOUBLE("smScaler"), INT("dataType"), INT("computePrec|mathPrec"),
           INT("mathType"), DESCRIPTOR("attnDropoutDesc", api_dropout),
           DESCRIPTOR("postDropoutDesc", api_dropout), INT("qSize"), INT("kSize"), INT("vSize"),
           INT("qProjSize"), INT("kProjSize"), INT("vProjSize"), INT("oProjSize"),
           INT("qoMaxSeqLength"), INT("kvMaxSeqLength"), INT("maxBatchSize"), INT("maxBeamSize"))},
    {SETUP("cudnnSetSeqDataDescriptor", BLANK("seqDataDesc", sequence_data), INT("dataType"),
           INT("nbDims"), INTS("dimA", "nbDims"), ARRAY("axes", "nbDims", cudnnSeqDataAxis_t),
           SIZE("seqLengthArraySize"), INTS("seqLengthArray", "seqLengthArraySize"),
           SCALAR("paddingFill")),
     .complete = complete_set_sequence_data},
    {QUERY(BUFFERS_QUERY, HANDLE, ATTENTION, RESULT("weightSizeInBytes"),
           RESULT("workSpaceSizeInBytes"), RESULT("reserveSpaceSizeInBytes"))},
    {SETUP("cudnnGetMultiHeadAttnWeights", HANDLE, ATTENTION, INT("wKind"),
           SIZE("weightSizeInBytes"), WEIGHTS("weights", ROLE_WORKSPACE),
           BLANK("wDesc", api_tensor), RESULT("wAddr"))},
    {COMPUTE("cudnnMultiHeadAttnForward", "attention_forward", HANDLE, ATTENTION, INT("currIdx"),
             WINDOWS, IN("devSeqLengthsQO", "qDesc.seqLengthArray"),
             IN("devSeqLengthsKV", "kDesc.seqLengthArray"), DATA_IN("qDesc", "queries"),
             IN("residuals", "qDesc"), DATA_IN("kDesc", "keys"), DATA_IN("vDesc", "values"),
             DATA_OUT("oDesc", "out"), SIZE("weightSizeInBytes"), WEIGHTS("weights", ROLE_INPUT),
             SPACES(ROLE_STATE_OUT)),
     .complete = complete_attention_windows},
    {COMPUTE("cudnnMultiHeadAttnBackwardData", "attention_backward_data", HANDLE, ATTENTION,
             WINDOWS, IN("devSeqLengthsDQDO", "dqDesc.seqLengthArray"),
             IN("devSeqLengthsDKDV", "dkDesc.seqLengthArray"), DATA_IN("doDesc", "dout"),
             DATA_OUT("dqDesc", "dqueries"), IN("queries", "dqDesc"), DATA_OUT("dkDesc", "dkeys"),
             IN("keys", "dkDesc"), DATA_OUT("dvDesc", "dvalues"), IN("values", "dvDesc"),
             SIZE("weightSizeInBytes"), WEIGHTS("weights", ROLE_INPUT), SPACES(ROLE_STATE_UPDATE)),
     .complete = complete_attention_windows,
     FORWARD_CALL("cudnnMultiHeadAttnForward", derive_attention_forward)},
    {COMPUTE("cudnnMultiHeadAttnBackwardWeights", "attention_backward_weights", HANDLE, ATTENTION,
             ENUM("addGrad", cudnnWgradMode_t), DATA_IN("qDesc", "queries"),
             DATA_IN("kDesc", "keys"), DATA_IN("vDesc", "values"), DATA_IN("doDesc", "dout"),
             SIZE("weightSizeInBytes"), WEIGHTS("weights", ROLE_INPUT),
             WEIGHTS("dweights", ROLE_UPDATE), SPACES(ROLE_STATE_IN)),
     .flags = FUNCTION_READS_KEPT_GRADIENTS, .complete = complete_attention_gradients,
     FORWARD_CALL("cudnnMultiHeadAttnBackwardData", derive_attention_backward_data)},
    {NOT_REISSUED("cudnnGetAttnDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetSeqDataDescriptor", CALL_SETUP)},

    LIFETIME("CTCLoss", ctc),
    {SETUP("cudnnSetCTCLossDescriptor", BLANK_CTC, INT("compType"))},
    {SETUP("cudnnSetCTCLossDescriptorEx", BLANK_CTC, INT("compType"), INT("normMode"),
           ENUM("gradMode", cudnnNanPropagation_t))},
    {SETUP("cudnnSetCTCLossDescriptor_v8", BLANK_CTC, INT("compType"), INT("normMode"),
           ENUM("gradMode", cudnnNanPropagation_t), INT("maxLabelLength"))},
    {SETUP("cudnnSetCTCLossDescriptor_v9", BLANK_CTC, INT("compType"), INT("normMode"),
           ENUM("ctcGradMode", cudnnCTCGradMode_t), INT("maxLabelLength"))},
    {QUERY("cudnnGetCTCLossWorkspaceSize", HANDLE, TENSOR("probsDesc"), TENSOR("gradientsDesc"),
           HOST_LABELS, INT("algo"), CTC, RESULT("sizeInBytes")),
     .complete = complete_host_ctc, .logged_as = "cudnnGetCTCLossWorkspaceSizeInternal"},
    {QUERY("cudnnGetCTCLossWorkspaceSize_v8", HANDLE, INT("algo"), CTC, TENSOR("probsDesc"),
           TENSOR("gradientsDesc"), RESULT("sizeInBytes")),
     .complete = complete_device_ctc_query, .logged_as = "cudnnGetCTCLossWorkspaceSizeInternal",
     .marker = "isLabelDataOnDevice: type=bool; val=true|isLabelDataOnDevice: type=int; val=1"},
    {COMPUTE("cudnnCTCLoss", "ctc_loss", HANDLE, PROBABILITIES, HOST_LABELS, LOSSES, INT("algo"),
             CTC, WORKSPACE("workspace", "workSpaceSizeInBytes", "cudnnGetCTCLossWorkspaceSize"),
             SIZE("workSpaceSizeInBytes")),
     .complete = complete_host_ctc, .algorithms = &ctc_algorithms,
     .logged_as = "cudnnCTCLossInternal"},
    {COMPUTE("cudnnCTCLoss_v8", "ctc_loss", HANDLE, INT("algo"), CTC, PROBABILITIES,
             IN("labels", "labelValues"), IN("labelLengths", "labelLengthValues"),
             IN("inputLengths", "inputLengthValues"), LOSSES, SIZE("workSpaceSizeInBytes"),
             WORKSPACE("workspace", "workSpaceSizeInBytes", "cudnnGetCTCLossWorkspaceSize_v8")),
     .complete = complete_device_ctc, .algorithms = &ctc_algorithms,
     .logged_as = "cudnnCTCLossInternal", .marker = "labelLengths: location="},
    {NOT_REISSUED("cudnnGetCTCLossDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetCTCLossDescriptorEx", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetCTCLossDescriptor_v8", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetCTCLossDescriptor_v9", CALL_SETUP)},
};

const ApiFamily api_sequences = {rows, COUNT_OF(rows)};
