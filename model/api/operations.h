// The one description of the graph API's operations. See docs/architecture.md.
#pragma once

#include "base/slice.h"
#include "model/values/roles.h"

// The id of something that is logged with an operation but follows from its other attributes.
enum { NOT_SETTABLE = -1 };

typedef enum {
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_TENSORS,
    ATTRIBUTE_INTEGER, // also enums and booleans; `type` says which
    ATTRIBUTE_REAL,
    ATTRIBUTE_INTEGERS, // also fractions, as pairs
} AttributeKind;

typedef struct {
    AttributeKind kind;
    int id;   // cudnnBackendAttributeName_t
    int type; // cudnnBackendAttributeType_t
    // Its names in the text tree and in the JSON; NULL where that form leaves it out. Where the
    // tree gives no names, "#2" is the third field.
    const char *tree, *json;
    bool inner;   // it belongs to the operation's inner descriptor
    int count_id; // an attribute that is first set to the number of items, or 0
    Role role;    // of a tensor
    Content content;
} ApiAttribute;

static inline bool attribute_holds_tensors(const ApiAttribute *attribute) {
    return attribute->kind == ATTRIBUTE_TENSOR || attribute->kind == ATTRIBUTE_TENSORS;
}

typedef struct {
    const char *logged; // CUDNN_BACKEND_OPERATION_..._DESCRIPTOR
    int type;
    const char *kind;
    // The descriptor that holds its parameters (a convolution's pads, say), if it has one.
    const char *inner_tree;
    int inner_type, inner_attribute;
    const ApiAttribute *attributes;
    size_t attribute_count;
} ApiOperation;

// NULL for an operation without a row.
const ApiOperation *api_operation(Slice logged);
// All rows, for index 0 until NULL.
const ApiOperation *api_operation_at(size_t index);
