// Tensor and filter descriptors, and the operations on whole tensors.
#include "model/api/rows.h"

const ApiDescriptor api_tensor = {
    DESCRIPTOR_NAMES("Tensor"),
    .set_marker = "nbDims",
    .setters = {{.function = "cudnnSetTensorNdDescriptor"},
                {"cudnnSetTensorNdDescriptorEx", .depends_on = "scalarDimA"}},
};

const ApiDescriptor api_filter = {
    DESCRIPTOR_NAMES("Filter"),
    .set_marker = "nbDims",
    .setters = {{.function = "cudnnSetFilterNdDescriptor"}},
};

const ApiDescriptor api_transform = {
    DESCRIPTOR_NAMES("TensorTransform"),
    .setters = {{.function = "cudnnSetTensorTransformDescriptor"}},
};

static const ApiDescriptor op_tensor = {
    DESCRIPTOR_NAMES("OpTensor"),
    .setters = {{.function = "cudnnSetOpTensorDescriptor"}},
};

static const ApiDescriptor reduce_tensor = {
    DESCRIPTOR_NAMES("ReduceTensor"),
    .setters = {{.function = "cudnnSetReduceTensorDescriptor"}},
};

static const ApiFunction rows[] = {
    LIFETIME("Tensor", api_tensor),
    SETUP("cudnnSetTensor4dDescriptor", BLANK("tensorDesc", api_tensor),
          ENUM("format", cudnnTensorFormat_t), ENUM("dataType", cudnnDataType_t), INT("n"),
          INT("c"), INT("h"), INT("w")),
    SETUP("cudnnSetTensor4dDescriptorEx", BLANK("tensorDesc", api_tensor),
          ENUM("dataType", cudnnDataType_t), INT("n"), INT("c"), INT("h"), INT("w"), INT("nStride"),
          INT("cStride"), INT("hStride"), INT("wStride")),
    SETUP("cudnnSetTensorNdDescriptor", BLANK("tensorDesc", api_tensor),
          ENUM("dataType", cudnnDataType_t), INT("nbDims"), INTS("dimA", "nbDims"),
          INTS("strideA", "nbDims")),
    SETUP("cudnnSetTensorNdDescriptorEx", BLANK("tensorDesc", api_tensor),
          ENUM("format", cudnnTensorFormat_t), ENUM("dataType", cudnnDataType_t), INT("nbDims"),
          INTS("scalarDimA|dimA", "nbDims")),
    SETUP("cudnnGetTensor4dDescriptor", TENSOR("tensorDesc"), RESULT("dataType"), RESULT("n"),
          RESULT("c"), RESULT("h"), RESULT("w"), RESULT("nStride"), RESULT("cStride"),
          RESULT("hStride"), RESULT("wStride")),
    SETUP("cudnnGetTensorNdDescriptor", TENSOR("tensorDesc"), INT("nbDimsRequested"),
          RESULT("dataType"), RESULT("nbDims"), RESULT("dimA"), RESULT("strideA")),
    SETUP("cudnnGetTensorSizeInBytes", TENSOR("tensorDesc"), RESULT("size")),

    LIFETIME("Filter", api_filter),
    SETUP("cudnnSetFilter4dDescriptor", BLANK("filterDesc", api_filter),
          ENUM("dataType", cudnnDataType_t), ENUM("format", cudnnTensorFormat_t), INT("k"),
          INT("c"), INT("h"), INT("w")),
    SETUP("cudnnSetFilterNdDescriptor", BLANK("filterDesc", api_filter),
          ENUM("dataType", cudnnDataType_t), ENUM("format", cudnnTensorFormat_t), INT("nbDims"),
          INTS("scalarDimA|filterDimA|dimA", "nbDims")),
    SETUP("cudnnGetFilter4dDescriptor", FILTER("filterDesc"), RESULT("dataType"), RESULT("format"),
          RESULT("k"), RESULT("c"), RESULT("h"), RESULT("w")),
    SETUP("cudnnGetFilterNdDescriptor", FILTER("filterDesc"), INT("nbDimsRequested"),
          RESULT("dataType"), RESULT("format"), RESULT("nbDims"), RESULT("filterDimA")),
    SETUP("cudnnGetFilterSizeInBytes", FILTER("filterDesc"), RESULT("size")),

    COMPUTE("cudnnSetTensor", "set_tensor", HANDLE, TENSOR_OUT("srcDestDesc", "srcDestData"),
            SCALAR("value")),
    COMPUTE("cudnnScaleTensor", "scale_tensor", HANDLE, TENSOR("srcDestDesc"),
            UPDATE("srcDestData", "srcDestDesc"), SCALAR("alpha")),
    COMPUTE("cudnnAddTensor", "add_tensor", HANDLE, SCALAR("alpha"),
            TENSOR_IN("biasDesc", "biasData"), SCALAR("beta"), TENSOR("srcDestDesc"),
            UPDATE("srcDestData", "srcDestDesc")),
    COMPUTE("cudnnTransformTensor", "transform_tensor", HANDLE, SCALAR("alpha"),
            TENSOR_IN("srcDesc", "srcData"), SCALAR("beta"), TENSOR_OUT("destDesc", "destData")),

    LIFETIME("TensorTransform", api_transform),
    // The call does not log its format, and no other call depends on what this one sets.
    SETUP("cudnnSetTensorTransformDescriptor", BLANK("transformDesc", api_transform), INT("nbDims"),
          INT_OR("destFormat", "0"), INTS("padBeforeA", NULL), INTS("padAfterA", NULL),
          ARRAY("foldA", NULL, uint32_t), INT_OR("direction", "0")),
    NOT_REISSUED("cudnnGetTensorTransformDescriptor", CALL_SETUP),
    SETUP("cudnnInitTransformDest", DESCRIPTOR("transformDesc", api_transform), TENSOR("srcDesc"),
          BLANK("destDesc", api_tensor), RESULT("destSizeInBytes")),
    COMPUTE("cudnnTransformTensorEx", "transform_tensor", HANDLE,
            DESCRIPTOR("transDesc", api_transform), SCALAR("alpha"),
            TENSOR_IN("srcDesc", "srcData"), SCALAR("beta"), TENSOR_OUT("destDesc", "destData")),
    COMPUTE("cudnnTransformFilter", "transform_filter", HANDLE,
            DESCRIPTOR("transDesc", api_transform), SCALAR("alpha"), FILTER("srcDesc"),
            IN("srcData", "srcDesc"), SCALAR("beta"), FILTER("destDesc"),
            OUT("destData", "destDesc")),

    LIFETIME("OpTensor", op_tensor),
    SETUP("cudnnSetOpTensorDescriptor", BLANK("opTensorDesc", op_tensor), INT("opTensorOp|op"),
          INT("opTensorCompType|compType"), INT("opTensorNanOpt|nanOpt")),
    SETUP("cudnnGetOpTensorDescriptor", DESCRIPTOR("opTensorDesc", op_tensor), RESULT("op"),
          RESULT("compType"), RESULT("nanOpt")),
    COMPUTE("cudnnOpTensor", "op_tensor", HANDLE, DESCRIPTOR("opDesc", op_tensor), SCALAR("alpha1"),
            TENSOR_IN("aDesc", "aData"), SCALAR("alpha2"), TENSOR_IN("biasDesc", "biasData"),
            SCALAR("beta"), TENSOR_OUT("destDesc", "destData")),

    LIFETIME("ReduceTensor", reduce_tensor),
    SETUP("cudnnSetReduceTensorDescriptor", BLANK("reduceTensorDesc", reduce_tensor),
          INT("reduceTensorOp|op"), INT("reduceTensorCompType|compType"),
          INT("reduceTensorNanOpt|nanOpt"), INT("reduceTensorIndices|indices"),
          INT("reduceTensorIndicesType|indicesType")),
    SETUP("cudnnGetReduceTensorDescriptor", DESCRIPTOR("reduceTensorDesc", reduce_tensor),
          RESULT("op"), RESULT("compType"), RESULT("nanOpt"), RESULT("indices"),
          RESULT("indicesType")),
    QUERY("cudnnGetReductionIndicesSize", HANDLE, DESCRIPTOR("reduceDesc", reduce_tensor),
          TENSOR("aDesc"), TENSOR("cDesc|destDesc"), RESULT("sizeInBytes")),
    QUERY("cudnnGetReductionWorkspaceSize", HANDLE, DESCRIPTOR("reduceDesc", reduce_tensor),
          TENSOR("aDesc"), TENSOR("cDesc|destDesc"), RESULT("sizeInBytes")),
    COMPUTE("cudnnReduceTensor", "reduce_tensor", HANDLE, DESCRIPTOR("reduceDesc", reduce_tensor),
            OUT("indices", "indicesSizeInBytes"), SIZE("indicesSizeInBytes"),
            WORKSPACE("workspace", "workspaceSizeInBytes", "cudnnGetReductionWorkspaceSize"),
            SIZE("workspaceSizeInBytes"), SCALAR("alpha"), TENSOR_IN("aDesc", "aData"),
            SCALAR("beta"), TENSOR_OUT("destDesc", "destData")),
};

const ApiFamily api_tensors = {rows, COUNT_OF(rows)};
