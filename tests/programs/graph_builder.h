// Builds and runs one operation graph.
#pragma once

#include "tests/programs/cases.h"

typedef cudnnBackendDescriptor_t Backend;

enum { MOST_ITEMS = 16 };

typedef struct {
    cudnnHandle_t handle;
    Backend operations[MOST_ITEMS];
    int64_t uids[MOST_ITEMS]; // of the tensors that need memory
    int64_t operation_count, uid_count, last_uid;
} Builder;

typedef struct {
    cudnnDataType_t type;
    int64_t dims[4]; // a matrix leaves the last at 0
    bool channels_last, is_virtual;
    int64_t vector; // channels in an element
    cudnnBackendTensorReordering_t reordering;
} Shape;

Backend begin(cudnnBackendDescriptorType_t type);
Backend finish(Backend descriptor);
void set(Backend descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
         int64_t count, const void *values);
void set_child(Backend descriptor, cudnnBackendAttributeName_t name, Backend child);
void set_enum(Backend descriptor, cudnnBackendAttributeName_t name,
              cudnnBackendAttributeType_t type, int value);
void set_integer(Backend descriptor, cudnnBackendAttributeName_t name, int64_t value);

Backend add_tensor(Builder *builder, Shape shape);
void add_operation(Builder *builder, Backend operation);
// Runs the graph on the first engine that builds. Without a GPU it is only finalized.
void run_graph(Builder *builder);
