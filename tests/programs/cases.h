// Small programs that call the real cuDNN, so that it writes logs for the GPU tests to replay.
#pragma once

#include <cudnn.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name; // NULL at the end of a list
    void (*run)(cudnnHandle_t handle);
} Case;

extern const Case tensor_cases[], normalization_cases[], recurrent_cases[], sequence_cases[],
    graph_cases[];

// The exit status of a case that this cuDNN or GPU does not support.
enum { EXIT_UNSUPPORTED = 77 };

// Ends the program unless the status is success.
void check(cudnnStatus_t status, const char *call);
#define CHECK(call) check(call, #call)

extern const float one, zero;

// Everything made here lasts until the program ends.
void *device_zeros(size_t bytes);
void *device_copy(const void *host, size_t bytes);
// Large enough for any tensor of these cases.
void *buffer(void);
cudnnTensorDescriptor_t tensor_4d(cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c,
                                  int h, int w);
cudnnTensorDescriptor_t tensor_3d(cudnnDataType_t type, int first, int second, int third);
cudnnFilterDescriptor_t filter_4d(cudnnTensorFormat_t format, cudnnDataType_t type, int k, int c,
                                  int h, int w);
cudnnActivationDescriptor_t activation(cudnnActivationMode_t mode);
cudnnDropoutDescriptor_t dropout(cudnnHandle_t handle, float probability);
