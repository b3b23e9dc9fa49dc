// The shorthand in which the function tables are written. For model/api only.
#pragma once

#include "base/memory.h"
#include "model/api/functions.h"

typedef struct {
    const ApiFunction *rows;
    size_t count;
} ApiFamily;

extern const ApiFamily api_library, api_tensors, api_convolution, api_normalization, api_layers,
    api_sampling, api_recurrent, api_sequences;
extern const ApiDescriptor api_tensor, api_filter, api_convolution_descriptor, api_activation,
    api_dropout, api_transform;

// clang-format off
#define ARGUMENTS(...) \
    .arguments = (const ApiArgument[]){__VA_ARGS__}, \
    .argument_count = sizeof((const ApiArgument[]){__VA_ARGS__}) / sizeof(ApiArgument)

#define COMPUTE(function, operation, ...) \
    {.name = (function), .class = CALL_COMPUTE, .kind = (operation), ARGUMENTS(__VA_ARGS__)}
#define SEARCH(function, ...) {.name = (function), .class = CALL_SEARCH, ARGUMENTS(__VA_ARGS__)}
#define QUERY(function, ...) {.name = (function), .class = CALL_QUERY, ARGUMENTS(__VA_ARGS__)}
#define SETUP(function, ...) {.name = (function), .class = CALL_SETUP, ARGUMENTS(__VA_ARGS__)}
#define NOT_REISSUED(function, call_class) \
    {.name = (function), .class = (call_class), .reissue = REISSUE_NEVER}
// It is called to rebuild a descriptor, and not where it stands in the log.
#define SETTER_ONLY(function, ...) \
    {.name = (function), .class = CALL_SETUP, .reissue = REISSUE_NEVER, ARGUMENTS(__VA_ARGS__)}
#define LIFETIME(stem, type) \
    SETUP("cudnnCreate" stem "Descriptor", {ARGUMENT_CREATED, "descriptor", .descriptor = &(type)}), \
    SETUP("cudnnDestroy" stem "Descriptor", {ARGUMENT_DESTROYED, "descriptor", .descriptor = &(type)})
#define DESCRIPTOR_NAMES(stem) \
    .type = "cudnn" stem "Descriptor_t", \
    .create = "cudnnCreate" stem "Descriptor", .destroy = "cudnnDestroy" stem "Descriptor"

#define HANDLE {ARGUMENT_HANDLE, .name = "handle"}
#define INT(logged) {ARGUMENT_INT, .name = (logged)}
#define INT_OR(logged, value) {ARGUMENT_INT, .name = (logged), .fallback = (value)}
#define ENUM(logged, c_type) {ARGUMENT_INT, .name = (logged), .type = #c_type}
#define ARRAY(logged, counted_by, c_type) \
    {ARGUMENT_INTS, .name = (logged), .length = (counted_by), .type = #c_type}
#define SIZE(logged) {ARGUMENT_SIZE, .name = (logged)}
#define FLOAT(logged) {ARGUMENT_FLOAT, .name = (logged)}
#define DOUBLE(logged) {ARGUMENT_DOUBLE, .name = (logged)}
#define INTS(logged, counted_by) {ARGUMENT_INTS, .name = (logged), .length = (counted_by)}
#define SCALAR(logged) {ARGUMENT_SCALAR, .name = (logged)}
#define RESULT(logged) {ARGUMENT_RESULT, .name = (logged)}
#define DESCRIPTOR(logged, type) {ARGUMENT_DESCRIPTOR, .name = (logged), .descriptor = &(type)}
#define BLANK(logged, type) {ARGUMENT_BLANK, .name = (logged), .descriptor = &(type)}
#define TENSOR(logged) DESCRIPTOR(logged, api_tensor)
#define FILTER(logged) DESCRIPTOR(logged, api_filter)
#define CONVOLUTION(logged) DESCRIPTOR(logged, api_convolution_descriptor)
#define ACTIVATION(logged) DESCRIPTOR(logged, api_activation)

#define BUFFER(logged, sized_by, ...) \
    {ARGUMENT_BUFFER, .name = (logged), .extent = (sized_by), __VA_ARGS__}
#define IN(logged, sized_by) BUFFER(logged, sized_by, .role = ROLE_INPUT)
#define OUT(logged, sized_by) BUFFER(logged, sized_by, .role = ROLE_OUTPUT)
#define UPDATE(logged, sized_by) BUFFER(logged, sized_by, .role = ROLE_UPDATE)
#define POSITIVE(logged, sized_by, use) \
    BUFFER(logged, sized_by, .role = (use), .content = CONTENT_POSITIVE)
#define STATE_OUT(logged, sized_by) BUFFER(logged, sized_by, .role = ROLE_STATE_OUT)
#define STATE_IN(logged, sized_by) BUFFER(logged, sized_by, .role = ROLE_STATE_IN)
#define WORKSPACE(logged, sized_by, asked) \
    BUFFER(logged, sized_by, .role = ROLE_WORKSPACE, .query = (asked))
#define RESERVE(logged, sized_by, use, asked) \
    BUFFER(logged, sized_by, .role = (use), .content = CONTENT_ZERO, .query = (asked))

// A tensor descriptor and its data, which nearly always stand side by side.
#define TENSOR_IN(descriptor, data) TENSOR(descriptor), IN(data, descriptor)
#define TENSOR_OUT(descriptor, data) TENSOR(descriptor), OUT(data, descriptor)
// clang-format on
