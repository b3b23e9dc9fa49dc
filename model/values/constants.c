#include "model/values/constants.h"

#include <pthread.h>

#include "base/map.h"
#include "base/memory.h"

typedef struct {
    const char *name;
    int number;
    uint32_t since;
    bool is_type;
} Constant;

// The name of each type stands before its constants.
static const Constant constants[] = {
#define ENUMERATION(type) {#type, 0, 0, true},
#define CONSTANT(name, number, since) {"CUDNN_" #name, (number), (since), false},
#include "model/values/constants.def"
#undef ENUMERATION
#undef CONSTANT
};

static Map by_name;

static void index_names(void) {
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        map_put(&by_name, hash_slice(0, slice_of(constants[i].name)), (void *)&constants[i]);
    }
}

static const Constant *find(Slice name, bool is_type) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_names);
    const Constant *found = map_get(&by_name, hash_slice(0, name));
    return found != NULL && found->is_type == is_type && slice_is(name, found->name) ? found : NULL;
}

bool api_constant(Slice name, int64_t *number) {
    const Constant *found = find(name, false);
    if (found != NULL) {
        *number = found->number;
    }
    return found != NULL;
}

uint32_t api_constant_since(const char *name) {
    const Constant *found = name != NULL ? find(slice_of(name), false) : NULL;
    return found != NULL ? found->since : 0;
}

const char *api_enumerator(Slice type, int64_t number) {
    const Constant *heading = find(type, true);
    if (heading == NULL) {
        return NULL;
    }
    for (const Constant *at = heading + 1; at < constants + COUNT_OF(constants) && !at->is_type;
         at++) {
        if (at->number == number) {
            return at->name;
        }
    }
    return NULL;
}

const char *api_attribute_item_type(int attribute_type) {
    static const char *const types[] = {
        [API_TYPE_HANDLE] = "cudnnHandle_t",
        [API_TYPE_DATA_TYPE] = "cudnnDataType_t",
        [API_TYPE_BOOLEAN] = "bool",
        [API_TYPE_INT64] = "int64_t",
        [API_TYPE_FLOAT] = "float",
        [API_TYPE_DOUBLE] = "double",
        [API_TYPE_VOID_PTR] = "void *",
        [API_TYPE_CONVOLUTION_MODE] = "cudnnConvolutionMode_t",
        [API_TYPE_HEUR_MODE] = "cudnnBackendHeurMode_t",
        [API_TYPE_KNOB_TYPE] = "cudnnBackendKnobType_t",
        [API_TYPE_NAN_PROPOGATION] = "cudnnNanPropagation_t",
        [API_TYPE_POINTWISE_MODE] = "cudnnPointwiseMode_t",
        [API_TYPE_GENSTATS_MODE] = "cudnnGenStatsMode_t",
        [API_TYPE_BN_FINALIZE_STATS_MODE] = "cudnnBnFinalizeStatsMode_t",
        [API_TYPE_REDUCTION_OPERATOR_TYPE] = "cudnnReduceTensorOp_t",
        [API_TYPE_TENSOR_REORDERING_MODE] = "cudnnBackendTensorReordering_t",
        [API_TYPE_RESAMPLE_MODE] = "cudnnResampleMode_t",
        [API_TYPE_PADDING_MODE] = "cudnnPaddingMode_t",
        [API_TYPE_SIGNAL_MODE] = "cudnnSignalMode_t",
        [API_TYPE_FRACTION] = "cudnnFraction_t",
        [API_TYPE_NORM_MODE] = "cudnnBackendNormMode_t",
        [API_TYPE_NORM_FWD_PHASE] = "cudnnBackendNormFwdPhase_t",
        [API_TYPE_RNG_DISTRIBUTION] = "cudnnRngDistribution_t",
        [API_TYPE_MOE_GROUPED_MATMUL_MODE] = "cudnnMoeGroupedMatmulMode_t",
        [API_TYPE_RESHAPE_MODE] = "cudnnBackendReshapeMode_t",
    };
    return (size_t)attribute_type < COUNT_OF(types) && types[attribute_type] != NULL
               ? types[attribute_type]
               : "int32_t";
}

static const DataType data_types[] = {
    {API_DATA_FLOAT, "float", 32, API_DATA_FLOAT},
    {API_DATA_DOUBLE, "double", 64, API_DATA_DOUBLE},
    {API_DATA_HALF, "half", 16, API_DATA_HALF},
    {API_DATA_INT8, "int8", 8, API_DATA_INT8},
    {API_DATA_INT32, "int32", 32, API_DATA_INT32},
    {API_DATA_INT8x4, "int8x4", 32, API_DATA_INT8},
    {API_DATA_UINT8, "uint8", 8, API_DATA_UINT8},
    {API_DATA_UINT8x4, "uint8x4", 32, API_DATA_UINT8},
    {API_DATA_INT8x32, "int8x32", 256, API_DATA_INT8},
    {API_DATA_BFLOAT16, "bfloat16", 16, API_DATA_BFLOAT16},
    {API_DATA_INT64, "int64", 64, API_DATA_INT64},
    // Some engines pack booleans into bits; a byte each is enough for all of them.
    {API_DATA_BOOLEAN, "boolean", 8, API_DATA_BOOLEAN},
    {API_DATA_FP8_E4M3, "fp8_e4m3", 8, API_DATA_FP8_E4M3},
    {API_DATA_FP8_E5M2, "fp8_e5m2", 8, API_DATA_FP8_E5M2},
    {API_DATA_FAST_FLOAT_FOR_FP8, "fast_float", 32, API_DATA_FLOAT},
    {API_DATA_FP8_E8M0, "fp8_e8m0", 8, API_DATA_FP8_E8M0},
    {API_DATA_FP4_E2M1, "fp4_e2m1", 4, API_DATA_FP4_E2M1},
    {API_DATA_INT4, "int4", 4, API_DATA_INT4},
    {API_DATA_UINT4, "uint4", 4, API_DATA_UINT4},
    {API_DATA_UINT32, "uint32", 32, API_DATA_UINT32},
    {API_DATA_COMPLEX_FP32, "complex64", 64, API_DATA_FLOAT},
    {API_DATA_COMPLEX_FP64, "complex128", 128, API_DATA_DOUBLE},
    {API_DATA_BYTE_BOOLEAN, "byte_boolean", 8, API_DATA_BOOLEAN},
    {API_DATA_FP8_E5M3, "fp8_e5m3", 8, API_DATA_FP8_E5M3},
};

const DataType *api_data_type(int64_t id) {
    for (size_t i = 0; i < COUNT_OF(data_types); i++) {
        if (data_types[i].id == id) {
            return &data_types[i];
        }
    }
    return NULL;
}

const char *api_status_before_9(uint64_t number) {
    static const char *const names[] = {
        "CUDNN_STATUS_SUCCESS",
        "CUDNN_STATUS_NOT_INITIALIZED",
        "CUDNN_STATUS_ALLOC_FAILED",
        "CUDNN_STATUS_BAD_PARAM",
        "CUDNN_STATUS_INTERNAL_ERROR",
        "CUDNN_STATUS_INVALID_VALUE",
        "CUDNN_STATUS_ARCH_MISMATCH",
        "CUDNN_STATUS_MAPPING_ERROR",
        "CUDNN_STATUS_EXECUTION_FAILED",
        "CUDNN_STATUS_NOT_SUPPORTED",
        "CUDNN_STATUS_LICENSE_ERROR",
        "CUDNN_STATUS_RUNTIME_PREREQUISITE_MISSING",
        "CUDNN_STATUS_RUNTIME_IN_PROGRESS",
        "CUDNN_STATUS_RUNTIME_FP_OVERFLOW",
        "CUDNN_STATUS_VERSION_MISMATCH",
    };
    return number < COUNT_OF(names) ? names[number] : NULL;
}
