#include "tests/programs/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const float one = 1;
const float zero = 0;

void check(cudnnStatus_t status, const char *call) {
    if (status != CUDNN_STATUS_SUCCESS) {
        fprintf(stderr, "%s: %s\n", cudnnGetErrorString(status), call);
        exit(CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ? EXIT_UNSUPPORTED : 1);
    }
}

static void check_cuda(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

void *device_zeros(size_t bytes) {
    void *memory = NULL;
    check_cuda(cudaMalloc(&memory, bytes));
    check_cuda(cudaMemset(memory, 0, bytes));
    return memory;
}

void *device_copy(const void *host, size_t bytes) {
    void *memory = device_zeros(bytes);
    check_cuda(cudaMemcpy(memory, host, bytes, cudaMemcpyHostToDevice));
    return memory;
}

void *buffer(void) {
    return device_zeros((size_t)4 << 20);
}

cudnnTensorDescriptor_t tensor_4d(cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c,
                                  int h, int w) {
    cudnnTensorDescriptor_t tensor = NULL;
    CHECK(cudnnCreateTensorDescriptor(&tensor));
    CHECK(cudnnSetTensor4dDescriptor(tensor, format, type, n, c, h, w));
    return tensor;
}

cudnnTensorDescriptor_t tensor_3d(cudnnDataType_t type, int first, int second, int third) {
    cudnnTensorDescriptor_t tensor = NULL;
    CHECK(cudnnCreateTensorDescriptor(&tensor));
    CHECK(cudnnSetTensorNdDescriptor(tensor, type, 3, (int[]){first, second, third},
                                     (int[]){second * third, third, 1}));
    return tensor;
}

cudnnFilterDescriptor_t filter_4d(cudnnTensorFormat_t format, cudnnDataType_t type, int k, int c,
                                  int h, int w) {
    cudnnFilterDescriptor_t filter = NULL;
    CHECK(cudnnCreateFilterDescriptor(&filter));
    CHECK(cudnnSetFilter4dDescriptor(filter, type, format, k, c, h, w));
    return filter;
}

cudnnActivationDescriptor_t activation(cudnnActivationMode_t mode) {
    cudnnActivationDescriptor_t descriptor = NULL;
    CHECK(cudnnCreateActivationDescriptor(&descriptor));
    CHECK(cudnnSetActivationDescriptor(descriptor, mode, CUDNN_PROPAGATE_NAN, 0));
    return descriptor;
}

cudnnDropoutDescriptor_t dropout(cudnnHandle_t handle, float probability) {
    cudnnDropoutDescriptor_t descriptor = NULL;
    size_t bytes = 0;
    CHECK(cudnnCreateDropoutDescriptor(&descriptor));
    CHECK(cudnnDropoutGetStatesSize(handle, &bytes));
    CHECK(
        cudnnSetDropoutDescriptor(descriptor, handle, probability, device_zeros(bytes), bytes, 7));
    return descriptor;
}

int main(int count, char **words) {
    const Case *const lists[] = {tensor_cases,   normalization_cases, recurrent_cases,
                                 sequence_cases, graph_cases,         NULL};
    for (const Case *const *list = lists; *list != NULL; list++) {
        for (const Case *entry = *list; entry->name != NULL; entry++) {
            if (count < 2) {
                puts(entry->name);
            } else if (strcmp(words[1], entry->name) == 0) {
                // Without a GPU there is no handle, and graphs are finalized and logged all the
                // same.
                cudnnHandle_t handle = NULL;
                entry->run(cudnnCreate(&handle) == CUDNN_STATUS_SUCCESS ? handle : NULL);
                check_cuda(cudaDeviceSynchronize());
                return 0;
            }
        }
    }
    return count < 2 ? 0 : 2;
}
