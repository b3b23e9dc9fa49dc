// Handles, streams, versions, and the entry points of the graph API.
#include "model/api/rows.h"

static const ApiFunction rows[] = {
    {.name = "cudnnCreate", .class = CALL_SETUP, .reissue = REISSUE_CREATE_HANDLE},
    {.name = "cudnnDestroy", .class = CALL_SETUP, .reissue = REISSUE_DESTROY_HANDLE},
    {SETUP("cudnnSetStream", HANDLE, {ARGUMENT_STREAM, .name = "streamId"}),
     .flags = FUNCTION_SETS_STREAM},
    {SETUP("cudnnGetStream", HANDLE, RESULT("streamId"))},

    {NOT_REISSUED("cudnnGetVersion", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnGetCudartVersion", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnGetMaxDeviceVersion", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnGetErrorString", CALL_BYSTANDER), .flags = FUNCTION_NAMES_STATUS},
    {NOT_REISSUED("cudnnGetLastErrorString", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnGetProperty", CALL_SETUP), .flags = FUNCTION_GIVES_VERSION_PART},
    {NOT_REISSUED("cudnnQueryRuntimeError", CALL_SETUP)},
    {NOT_REISSUED("cudnnSetCallback", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetCallback", CALL_SETUP)},
    {NOT_REISSUED("cudnnGraphVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnOpsVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnCnnVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnAdvVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnOpsInferVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnOpsTrainVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnCnnInferVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnCnnTrainVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnAdvInferVersionCheck", CALL_BYSTANDER)},
    {NOT_REISSUED("cudnnAdvTrainVersionCheck", CALL_BYSTANDER)},

    {NOT_REISSUED("cudnnBackendCreateDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnBackendDestroyDescriptor", CALL_SETUP)},
    {NOT_REISSUED("cudnnBackendInitialize", CALL_SETUP)},
    {NOT_REISSUED("cudnnBackendSetAttribute", CALL_SETUP)},
    {NOT_REISSUED("cudnnBackendGetAttribute", CALL_QUERY)},
    {NOT_REISSUED("cudnnGetExecutionPlanWorkspaceSize", CALL_QUERY)},
    {.name = "cudnnBackendFinalize", .class = CALL_QUERY, .reissue = REISSUE_IF_FAILED},
    {.name = "cudnnBackendExecute", .class = CALL_COMPUTE, .reissue = REISSUE_GRAPH},
    {.name = "cudnnBackendPopulateCudaGraph",
     .class = CALL_COMPUTE,
     .reissue = REISSUE_GRAPH,
     .flags = FUNCTION_POPULATES_CUDA_GRAPH},
    {.name = "cudnnBackendUpdateCudaGraph",
     .class = CALL_COMPUTE,
     .reissue = REISSUE_GRAPH,
     .flags = FUNCTION_UPDATES_CUDA_GRAPH},
};

const ApiFamily api_library = {rows, COUNT_OF(rows)};
