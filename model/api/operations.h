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

// A size that another attribute of the operation gives: one dimension of a tensor, counted from the
// end if `axis` is negative, or the value of an integer. An attribute that is absent counts as 1.
typedef struct {
    int attribute, axis;
} ApiSize;

// What an index tensor has to hold to stay in range, with n = size * times / divided_by.
typedef struct {
    enum {
        INDEX_ZEROS,
        INDEX_LENGTHS, // n, n, n...
        INDEX_OFFSETS, // 0, n, 2n...
        INDEX_CYCLE,   // 0, 1 ... n - 1, 0, 1...
        INDEX_COPY,    // the value of the integer attribute that `size` names, which may be 0
    } kind;
    ApiSize size, times, divided_by;
} IndexRule;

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
    IndexRule index; // for CONTENT_INDEX
    // A number is not set if it has this value, since older libraries lack the attribute.
    bool has_default;
    int default_value;
    // An attribute that holds operations is an integer that counts them. They are nodes of the
    // graph.
    enum { NESTS_NOTHING, NESTS_OPERATION, NESTS_GRAPH } nests;
} ApiAttribute;

static inline bool attribute_holds_tensors(const ApiAttribute *attribute) {
    return attribute->kind == ATTRIBUTE_TENSOR || attribute->kind == ATTRIBUTE_TENSORS;
}

enum {
    OPERATION_CONVOLUTION = 1 << 0,
    OPERATION_MATMUL = 1 << 1,
    OPERATION_PRODUCT = OPERATION_CONVOLUTION | OPERATION_MATMUL,
    OPERATION_ATTENTION = 1 << 2,    // all of attention in one operation
    OPERATION_ATOMIC = 1 << 3,       // it sums with atomics
    OPERATION_ATOMIC_FUSED = 1 << 4, // it does so when it is fused into a product
    OPERATION_MOVES_DATA = 1 << 5,   // it rearranges its input and computes nothing
};

typedef struct {
    const char *logged; // CUDNN_BACKEND_OPERATION_..._DESCRIPTOR
    int type;
    const char *kind;
    unsigned flags;
    // The attribute that makes it read its output too, or 0. That is a factor such as beta, unless
    // it is 0; or the index of an input that lies in the output already, unless it is negative.
    int accumulates_by;
    // The descriptor that holds its parameters (a convolution's pads, say), if it has one.
    const char *inner_tree;
    int inner_type, inner_attribute;
    const ApiAttribute *attributes;
    size_t attribute_count;
    const char *derived; // logged names whose values follow from its attributes: "first|second"
} ApiOperation;

// NULL for an operation without a row.
const ApiOperation *api_operation(Slice logged);

static inline bool operation_derives(const ApiOperation *row, Slice name) {
    return row != NULL && row->derived != NULL && slice_is_any(name, row->derived);
}

typedef enum { FORM_JSON, FORM_TREE, FORM_INNER_TREE } LoggedForm;
// Bit i stands for the row's attribute i.
typedef uint64_t AttributeSet;

// The attributes that a JSON key or a field of the tree gives. The row may be NULL.
AttributeSet api_attributes_named(const ApiOperation *row, LoggedForm form, Slice name);

static inline size_t attribute_set_first(AttributeSet set) {
    return (size_t)__builtin_ctzll(set);
}

// All rows, for index 0 until NULL.
const ApiOperation *api_operation_at(size_t index);
