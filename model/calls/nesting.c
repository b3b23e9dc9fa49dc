#include "model/calls/nesting.h"

#include "parser/records/addresses.h"

enum { ANY_VERSION = 0, BEFORE_8 = 8000, MANY = 64 };

typedef struct {
    const char *outer, *inner; // either may be "first|second"
    size_t most;               // times that one outer call makes each inner call
    uint32_t before_version;
} Rule;

#define GET_ALGORITHM(direction)                                                                   \
    "cudnnGetConvolution" direction "Algorithm|cudnnGetConvolution" direction "Algorithm_v7"
#define MAX_COUNT(direction) "cudnnGetConvolution" direction "AlgorithmMaxCount"

static const Rule rules[] = {
    {"cudnnSetTensor4dDescriptor", "cudnnSetTensor4dDescriptorEx", 1, ANY_VERSION},
    {"cudnnSetFilter4dDescriptor", "cudnnSetFilterNdDescriptor", 1, BEFORE_8},
    {"cudnnSetConvolution2dDescriptor", "cudnnSetConvolutionNdDescriptor", 1, BEFORE_8},
    {"cudnnSetPooling2dDescriptor", "cudnnSetPoolingNdDescriptor", 1, ANY_VERSION},
    {"cudnnGetConvolution2dForwardOutputDim", "cudnnGetConvolutionNdForwardOutputDim", 1, BEFORE_8},
    {"cudnnGetPooling2dForwardOutputDim", "cudnnGetPoolingNdForwardOutputDim", 1, ANY_VERSION},
    {GET_ALGORITHM("Forward"), MAX_COUNT("Forward"), 2, BEFORE_8},
    {GET_ALGORITHM("BackwardData"), MAX_COUNT("BackwardData"), 2, BEFORE_8},
    {GET_ALGORITHM("BackwardFilter"), MAX_COUNT("BackwardFilter"), 2, BEFORE_8},
    {"cudnnGetFoldedConvBackwardDataDescriptors",
     "cudnnSetTensorNdDescriptorEx|cudnnSetTensorTransformDescriptor|cudnnInitTransformDest|"
     "cudnnSetFilterNdDescriptor",
     4, ANY_VERSION},
    {"cudnnTransformTensorEx", "cudnnTransformTensor", 1, BEFORE_8},
    {"cudnnTransformFilter",
     "cudnnSetTensorNdDescriptorEx|cudnnTransformTensorEx|cudnnTransformTensor", 2, BEFORE_8},
    {"cudnnReduceTensor", "cudnnGetReductionIndicesSize|cudnnGetReductionWorkspaceSize", 1,
     ANY_VERSION},
    {"cudnnSetDropoutDescriptor|cudnnRestoreDropoutDescriptor", "cudnnDropoutGetStatesSize", 1,
     ANY_VERSION},
    {"cudnnDropoutForward|cudnnDropoutBackward", "cudnnDropoutGetReserveSpaceSize", 1, ANY_VERSION},
    {"cudnnSpatialTfSamplerBackward", "cudnnScaleTensor", 1, ANY_VERSION},
    {"cudnnBatchNormalizationForwardTrainingEx|cudnnBatchNormalizationBackwardEx|"
     "cudnnNormalizationForwardTraining|cudnnNormalizationBackward",
     "cudnnGetStream", 1, ANY_VERSION},
    {"cudnnGetRNNLinLayerMatrixParams|cudnnGetRNNLinLayerBiasParams", "cudnnSetFilterNdDescriptor",
     1, BEFORE_8},
    {"cudnnRNNForwardInference|cudnnRNNForwardTraining|cudnnRNNBackwardData|"
     "cudnnRNNBackwardWeights",
     "cudnnGetRNNWorkspaceSize|cudnnGetRNNTrainingReserveSize", 1, BEFORE_8},
};

static size_t count_nested(const Call *outer, const Function *function) {
    size_t count = 0;
    for (size_t i = 0; i < outer->parts.count && count < MANY; i++) {
        const CallPart *part = &outer->parts.items[i];
        count += part->kind == PART_NESTED && part->function == function;
    }
    return count;
}

static bool shares_a_buffer(const Call *outer, const Record *record) {
    AddressList outers = {0};
    AddressList inners = {0};
    addresses_set_aside(0, call_part_body(outer, &outer->parts.items[0]), &outers);
    addresses_set_aside(0, record->body, &inners);
    bool shared = false;
    for (size_t i = 0; i < inners.count && i < MANY; i++) {
        uint64_t address = inners.items[i].value;
        for (size_t k = 0; k < outers.count && address != 0 && address != outer->stream; k++) {
            shared |= outers.items[k].value == address;
        }
    }
    VECTOR_FREE(&outers);
    VECTOR_FREE(&inners);
    return shared;
}

static bool is_trial_function(const Call *search, const Function *function) {
    Slice direction = slice_of(search->place.function->name);
    if (!slice_take(&direction, "cudnnFindConvolution")) {
        return false;
    }
    direction = slice_without_suffix(slice_without_suffix(direction, "Ex"), "Algorithm");
    // From 9.0 on, forward trials are logged as internal records only.
    if (slice_is(direction, "Forward") && search->version >= 90000) {
        return false;
    }
    Slice name = slice_of(function->name);
    return slice_take(&name, "cudnnConvolution") && slice_same(name, direction);
}

// Trials come in pairs: one on a private stream, then one on the search's own. The application's
// next call can equal a trial in every argument, but it has no partner.
static bool search_claims(const Call *search, const Function *function, const Record *record) {
    if (slice_ends_with(slice_of(function->name), "AlgorithmMaxCount")) {
        return true;
    }
    if (!is_trial_function(search, function) || record->trailer.handle != search->handle) {
        return false;
    }
    return record->trailer.stream != search->stream || search->unpaired_trial;
}

// The padded RNN calls of 7.x make a tensor descriptor for each time step, ask for sizes with them
// and destroy them.
static bool padded_rnn_claims(const Call *outer, const Function *function) {
    const CallPart *last = &outer->parts.items[outer->parts.count - 1];
    bool begun = last->kind == PART_NESTED;
    if (function_is(function, "cudnnDestroyTensorDescriptor")) {
        return begun;
    }
    return !last->function->destroys_descriptor &&
           (function_is(function, "cudnnCreateTensorDescriptor") ||
            (begun && slice_is_any(slice_of(function->name),
                                   "cudnnGetRNNWorkspaceSize|cudnnGetRNNTrainingReserveSize")));
}

bool nesting_claims(const Call *outer, const Function *function, const Record *record) {
    // A traceback is written as the outermost call returns, and a status record just before.
    PartKind last = outer->parts.items[outer->parts.count - 1].kind;
    if (last == PART_TRACEBACK || last == PART_STATUS) {
        return false;
    }
    if (outer->place.function->class == CALL_SEARCH) {
        return search_claims(outer, function, record);
    }
    Slice name = slice_of(outer->place.function->name);
    if (outer->version < BEFORE_8 && slice_starts_with(name, "cudnnRNN") &&
        slice_ends_with(name, "Ex")) {
        return padded_rnn_claims(outer, function);
    }
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        const Rule *rule = &rules[i];
        if ((rule->before_version == ANY_VERSION || outer->version < rule->before_version) &&
            slice_is_any(slice_of(function->name), rule->inner) &&
            slice_is_any(name, rule->outer)) {
            return count_nested(outer, function) < rule->most &&
                   (function->class != CALL_COMPUTE || shares_a_buffer(outer, record));
        }
    }
    return false;
}
