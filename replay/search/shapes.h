// The dimensions of a call's tensors, and how they have to change together.
#pragma once

#include "model/computation/call_values.h"

// One dimension of one tensor, or a convolution's number of groups.
typedef struct {
    size_t tensor, dimension; // which it is; for groups, the input's channels
    int64_t unit;             // what that dimension holds for each step of `size`
    int64_t logged;
    size_t same_as;   // itself, or another axis that stands for it
    int64_t size;     // of a free axis, as it is now
    bool fixed;       // what it goes with is not known
    size_t relation;  // 1 + the index of the relation that gives its size, or 0
    const char *name; // of one of attention's sizes, such as "keys"; or NULL
    bool
        picks_kernel; // another size gets another kernel, so a wrong result is not looked for there
} Axis;

// to = (from * times + plus) / over + offset
typedef struct {
    size_t from, to;
    int64_t times, plus, over, offset;
} Relation;

typedef struct {
    const char *name;
    const Argument *descriptor; // in a legacy call
    int64_t uid;                // in a graph
    bool is_virtual;
    Tensor logged;
    size_t first_axis;
} ShapedTensor;

// Zeroed, it is empty.
typedef struct {
    CallValues values; // of the call; for a graph, `tensors` are in the order of its own
    VECTOR(ShapedTensor) tensors;
    VECTOR(Axis) axes;
    VECTOR(Relation) relations;
    VECTOR(size_t) free;  // the axes that can be chosen, outermost first
    size_t groups;        // 1 + the axis that a legacy call's groupCount follows, or 0
    size_t queries, keys; // 1 + the axes of attention's two lengths, or 0
    Arena arena;
} Shapes;

void shapes_free(Shapes *shapes);

// NULL if the graph has no such tensor.
const ShapedTensor *shapes_find_uid(const Shapes *shapes, int64_t uid);
// Below 1 if the free axes are too small for it.
int64_t shapes_size(const Shapes *shapes, size_t axis);
bool shapes_are_consistent(const Shapes *shapes);
// 1 + the axis of the attention's length that a by-value integer is equal to, or 0. A mask that is
// aligned at the bottom right has the lengths in this form.
size_t shapes_length_in(const Shapes *shapes, const GraphTensor *tensor);
// A hash of the present sizes.
uint64_t shapes_key(const Shapes *shapes);
// With the present sizes, and strides that keep its order in memory and its padding.
Tensor shapes_resize(const Shapes *shapes, const ShapedTensor *tensor, Arena *arena);

// For the reader.
size_t shapes_add_axis(Shapes *shapes, size_t tensor, size_t dimension, int64_t logged);
void shapes_add_tensor(Shapes *shapes, ShapedTensor tensor);
void shapes_relate(Shapes *shapes, Relation relation);
// Equal sizes stay equal. Unequal sizes above 1 stay as they are, unless one of attention's
// relations joins them.
void shapes_tie(Shapes *shapes, size_t one, size_t other);
// Finds the free axes, once all ties and relations are there.
void shapes_settle(Shapes *shapes);
