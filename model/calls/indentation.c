#include "model/calls/indentation.h"

#include "base/memory.h"
#include "parser/records/fields.h"
#include "parser/records/record.h"

// In these lists, a name that ends in '*' matches any field with that prefix. Fields marked '*' or
// '+' may repeat. A field marked '$' is the last of its block.
typedef struct {
    const char *type, *fields;
} Block;

#define BACKEND(name) "CUDNN_BACKEND_" name "_DESCRIPTOR"
#define LEGACY(name) "cudnn" name "Descriptor_t"

static const Block blocks[] = {
    {"cudnnHandle_t", "streamId|deviceProp"},
    {LEGACY("Tensor"), "dataType|nbDims|dimA|strideA"},
    {LEGACY("Filter"), "dataType|vect|nbDims|dimA|format"},
    {LEGACY("Convolution"),
     "mode|dataType|mathType|reorderType|arrayLength|padA|strideA|dilationA|groupCount"},
    {LEGACY("Activation"), "coef|mode|reluNanOpt"},
    {LEGACY("Pooling"), "mode|nbDims|maxpoolingNanOpt|windowDimA|paddingA|strideA"},
    {LEGACY("LRN"), "lrnAlpha|lrnBeta|lrnK|lrnN"},
    {LEGACY("OpTensor"), "op|compType|nanOpt"},
    {LEGACY("ReduceTensor"), "op|compType|nanOpt|indices|indicesType"},
    {LEGACY("TensorTransform"), "destFormat|padBeforeA|padAfterA|foldA|direction"},
    {LEGACY("SpatialTransformer"), "thetaDimA|gridDimA|outputTensorNbDims|samplerType|dataType"},
    {LEGACY("Dropout"), "seed|dropout|nstates"},
    {LEGACY("CTCLoss"), "compType|normMode|gradMode"},
    {LEGACY("RNNData"), "dataType|dimA|seqLengthArray|layout|paddingFill"},
    {LEGACY("RNN"),
     "algo|cellMode|mode|biasMode|inputSize|hiddenSize|projSize|recProjSize|numLayers|"
     "dropoutDesc|inputMode|bidirectional|dataType|mathPrec|mathMode|math_mode|lclip|rclip|"
     "clipMode|clipNanOpt|auxFlags|paddingMode|plan$"},
    {LEGACY("SeqData"),
     "dataType|time|batch|beam|vect|dimA.*|axes|seqLengthArraySize|seqLengthArray|paddingFill"},
    {LEGACY("Attn"),
     "attnMode|queryMap|nHeads|smScaler|dataType|mathPrec|mathType|attnDropoutDesc|postDropoutDesc|"
     "qSize|kSize|vSize|qProjSize|kProjSize|vProjSize|oProjSize|qoMaxSeqLength|"
     "kvMaxSeqLength|maxBatchSize|maxBeamSize"},
    {"cudnnFusedOpsConstParamPack_t", "ops|x*|w*|y*|bn*|activationDesc"},
    {"cudnnFusedOpsVariantParamPack_t", "ops|x*|w*|y*|bn*"},

    // The blocks of the recorder's record.
    {"struct", "uid|dimA|strideA|error|progress|buffer|moment|nanCount|infCount|least|most|hash"},

    {"cudnnBackendDescriptor_t", "CUDNN_*"},
    {BACKEND("DEVICEPROP"), "deviceName|cudaDeviceId|deviceVer|multiProcessorCount|driverVer|"
                            "maxSharedMemoryPerBlockOptin|totalGlobalMem"},
    {BACKEND("EXECUTION_PLAN"), "engcfg"},
    {BACKEND("ENGINECFG"), "engine"},
    {BACKEND("ENGINE"),
     "opGraph|engine_id|target_sm_count|knobDesc|numericalNotes|behaviorNotes|deviceProp"},
    {BACKEND("OPERATIONGRAPH"), "opgraph mode|operation+"},
    {BACKEND("VARIANT_PACK"), "Uid=*|Workspace"},
    {BACKEND("TENSOR"),
     "type|nbDims|dimA|strideA|uid|alignmentInBytes|isVirtual|isByVal|value|vectCount|vectDim"},
    {BACKEND("CONVOLUTION"), "computeType|dataType|mode|nbDims|upperPadA|lowerPadA|padUpperA|"
                             "padLowerA|padA|strideA|dilationA"},
    {BACKEND("POINTWISE"), "mode|mathPrec|nanOpt|Relu*|EluAlpha|SoftplusBeta"},
    {BACKEND("MATMUL"), "mathPrec"},
    {BACKEND("REDUCTION"), "mathPrec|reduceOp"},
    {BACKEND("RESAMPLE"),
     "mode|compType|nanOpt|paddingMode|nbSpatialDims|windowDimA|prePaddingA|postPaddingA|strideA"},
    {BACKEND("RNG"), "distribution|normalDist*|uniformM*|bernoulliProbability"},
};

// Every field may belong to an operation, except for another operation and the fields that come
// after a graph or a descriptor.
static const char *const AFTER_OPERATION =
    "operation|engine_id|attributeName|status|variantPack|opgraph mode";

typedef struct {
    const char *fields; // NULL for an operation
    uint64_t seen;      // by place in `fields`
} OpenBlock;

static bool is_operation(Slice type) {
    return slice_starts_with(type, "CUDNN_BACKEND_OPERATION_");
}

// The bit to set in `seen` if the block has room for the field, which is 0 if it may come again.
static bool has_room(const OpenBlock *block, const Field *field, uint64_t *bit) {
    *bit = 0;
    if (block->fields == NULL) {
        return !is_operation(field->type) && !slice_is_any(field->name, AFTER_OPERATION);
    }
    Slice cursor = slice_of(block->fields);
    Slice name;
    for (uint64_t place = 1; slice_take_piece(&cursor, '|', &name); place <<= 1) {
        Slice stem = {name.data, name.size - 1};
        if (name.data[stem.size] == '*' && field->name.size >= stem.size &&
            slice_same((Slice){field->name.data, stem.size}, stem)) {
            return true;
        }
        // Before 9.0 an operation is named after its kind.
        if (name.data[stem.size] == '+' &&
            (slice_same(field->name, stem) || is_operation(field->type))) {
            return true;
        }
        bool is_last = name.data[stem.size] == '$';
        if (slice_same(field->name, is_last ? stem : name)) {
            *bit = is_last ? UINT64_MAX : place;
            return (block->seen & place) == 0;
        }
    }
    return false;
}

static OpenBlock open_block(Slice type) {
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (slice_is(type, blocks[i].type)) {
            return (OpenBlock){.fields = blocks[i].fields};
        }
    }
    return (OpenBlock){.fields = is_operation(type) ? NULL : ""};
}

// A field that is in no table belongs to the open descriptor if a known field of that descriptor
// follows it.
static bool stays_inside(const OpenBlock *block, const Field *field, Slice rest) {
    Slice line;
    Field next;
    uint64_t bit = 0;
    return block->fields != NULL && field->kind == FIELD_VALUE && slice_take_line(&rest, &line) &&
           record_take_mark(&line) && field_parse_line(line, &next) &&
           has_room(block, &next, &bit) && bit != 0;
}

Slice indentation_restore(Slice body, Text *restored) {
    OpenBlock open[FIELD_DEPTH_LIMIT];
    size_t depth = 0;
    Slice line;
    text_clear(restored);
    while (slice_take_line(&body, &line)) {
        Field field = {0};
        uint64_t bit = 0;
        if (record_take_mark(&line)) {
            field_parse_line(line, &field);
            while (depth > 0 && !has_room(&open[depth - 1], &field, &bit) &&
                   (bit != 0 || !stays_inside(&open[depth - 1], &field, body))) {
                depth--;
            }
            text_printf(restored, "i! %*s", (int)(4 * depth + 4), "");
            line = slice_trim(line);
        }
        text_append(restored, line);
        text_add(restored, "\n");
        if (depth > 0) {
            open[depth - 1].seen |= bit;
        }
        if (field.kind == FIELD_BLOCK && field.type.size > 0 && depth < FIELD_DEPTH_LIMIT) {
            open[depth++] = open_block(field.type);
        }
    }
    return text_slice(restored);
}
