// Sits in front of the real cuDNN and writes to $SPY_FILE what some calls are given: the address of
// each buffer modulo 4,096 and a hash of its contents. test_exported.py builds it.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: the C library asks for this name
#endif
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static void note(const char *name, const void *buffer, size_t bytes) {
    unsigned char *copy = calloc(bytes + 1, 1);
    FILE *file = fopen(getenv("SPY_FILE"), "a");
    if (copy == NULL || file == NULL || cudaDeviceSynchronize() != cudaSuccess ||
        (bytes > 0 && cudaMemcpy(copy, buffer, bytes, cudaMemcpyDeviceToHost) != cudaSuccess)) {
        abort();
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < bytes; i++) {
        hash = hash * 1000003 + copy[i];
    }
    fprintf(file, "%s at %zu: %zu bytes, %016llx\n", name, (size_t)buffer % 4096, bytes,
            (unsigned long long)hash);
    fclose(file);
    free(copy);
}

static void note_tensor(const char *name, const void *buffer, cudnnTensorDescriptor_t tensor) {
    size_t bytes = 0;
    cudnnGetTensorSizeInBytes(tensor, &bytes);
    note(name, buffer, bytes);
}

cudnnStatus_t cudnnScaleTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t yDesc, void *y,
                               const void *alpha) {
    note_tensor("y", y, yDesc);
    return REAL(cudnnScaleTensor)(handle, yDesc, y, alpha);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t xDesc, const void *x,
                                             cudnnTensorDescriptor_t dyDesc, const void *dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void *workSpace,
                                             size_t workSpaceSizeInBytes, const void *beta,
                                             cudnnFilterDescriptor_t dwDesc, void *dw) {
    note_tensor("x", x, xDesc);
    note_tensor("dy", dy, dyDesc);
    note("workspace", workSpace, 0);
    note("dw", dw, 0);
    return REAL(cudnnConvolutionBackwardFilter)(handle, alpha, xDesc, x, dyDesc, dy, convDesc, algo,
                                                workSpace, workSpaceSizeInBytes, beta, dwDesc, dw);
}

static void *pack[64];
static int64_t pack_count;

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements) {
    if (attributeName == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS) {
        for (pack_count = 0; pack_count < elementCount && pack_count < 64; pack_count++) {
            pack[pack_count] = ((void *const *)arrayOfElements)[pack_count];
        }
    }
    return REAL(cudnnBackendSetAttribute)(descriptor, attributeName, attributeType, elementCount,
                                          arrayOfElements);
}

// After the call, the start of each tensor shows both the inputs and what was computed from them.
cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t variantPack) {
    cudnnStatus_t status = REAL(cudnnBackendExecute)(handle, plan, variantPack);
    for (int64_t i = 0; i < pack_count; i++) {
        note("tensor", pack[i], 32);
    }
    return status;
}
