// The shorthand in which the function tables are written. For model/api only.
#pragma once

#include "base/memory.h"
#include "model/api/function_row.h"

typedef struct {
    const ApiFunction *rows;
    size_t count;
} ApiFamily;

extern const ApiDescriptor api_tensor, api_filter, api_activation, api_dropout, api_transform;

// clang-format off
#define ARGUMENTS(...) \
    .arguments = (const ApiArgument[]){__VA_ARGS__}, \
    .argument_count = sizeof((const ApiArgument[]){__VA_ARGS__}) / sizeof(ApiArgument)

// Each of these begins a row, and the row may then set further members of ApiFunction.
#define COMPUTE(function, operation, ...) \
    .name = (function), .class = CALL_COMPUTE, .kind = (operation), ARGUMENTS(__VA_ARGS__)
#define SEARCH(function, ...) .name = (function), .class = CALL_SEARCH, ARGUMENTS(__VA_ARGS__)
#define QUERY(function, ...) .name = (function), .class = CALL_QUERY, ARGUMENTS(__VA_ARGS__)
#define SETUP(function, ...) .name = (function), .class = CALL_SETUP, ARGUMENTS(__VA_ARGS__)
#define NOT_REISSUED(function, call_class) \
    .name = (function), .class = (call_class), .reissue = REISSUE_NEVER
// The function is called to rebuild a descriptor, and not where it stands in the log.
#define SETTER_ONLY(function, ...) \
    .name = (function), .class = CALL_SETUP, .reissue = REISSUE_NEVER, ARGUMENTS(__VA_ARGS__)
#define CREATE(stem, type) \
    SETUP("cudnnCreate" stem "Descriptor", {ARGUMENT_CREATED, "descriptor", .descriptor = &(type)})
#define DESTROY(stem, type) \
    SETUP("cudnnDestroy" stem "Descriptor", {ARGUMENT_DESTROYED, "descriptor", .descriptor = &(type)})
#define LIFETIME(stem, type) {CREATE(stem, type)}, {DESTROY(stem, type)}

#define NESTS(inner, times) .nests = {(inner), (times), 0}
#define NESTS_BEFORE_8(inner, times) .nests = {(inner), (times), 8000}
#define FORWARD_CALL(forward_function, derive) .forward = {(forward_function), .edit = (derive)}
#define UNLESS(field, value) .depends_on = (field), .has_default = true, .default_value = (value)
#define DESCRIPTOR_NAMES(stem) \
    .type = "cudnn" stem "Descriptor_t", \
    .create = "cudnnCreate" stem "Descriptor", .destroy = "cudnnDestroy" stem "Descriptor"

#define HANDLE {ARGUMENT_HANDLE, .name = "handle"}
#define INT(logged) {ARGUMENT_INT, .name = (logged)}
#define INT_OR(logged, value) {ARGUMENT_INT, .name = (logged), .has_fallback = true, .fallback = (value)}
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
#define ACTIVATION(logged) DESCRIPTOR(logged, api_activation)

#define BUFFER(logged, sized_by, ...) \
    {ARGUMENT_BUFFER, .name = (logged), .extent = (sized_by), __VA_ARGS__}
#define IN(logged, sized_by) BUFFER(logged, sized_by, .role = ROLE_INPUT)
#define BLENDED(logged, sized_by, factor) \
    BUFFER(logged, sized_by, .role = ROLE_OUTPUT, .blended_by = (factor))
#define OUT(logged, sized_by) BLENDED(logged, sized_by, "beta")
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
