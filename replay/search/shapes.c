#include "replay/search/shapes.h"

static size_t root_of(const Shapes *shapes, size_t axis) {
    while (shapes->axes.items[axis].same_as != axis) {
        axis = shapes->axes.items[axis].same_as;
    }
    return axis;
}

size_t shapes_add_axis(Shapes *shapes, size_t tensor, size_t dimension, int64_t logged) {
    size_t index = shapes->axes.count;
    Axis axis = {
        tensor, dimension, 1, logged, index, logged, .fixed = logged <= 1 || logged > INT32_MAX};
    VECTOR_PUSH(&shapes->axes, axis);
    return index;
}

void shapes_add_tensor(Shapes *shapes, ShapedTensor tensor) {
    tensor.first_axis = shapes->axes.count;
    for (size_t d = 0; d < tensor.logged.dims.count; d++) {
        shapes_add_axis(shapes, shapes->tensors.count, d, tensor.logged.dims.items[d]);
    }
    VECTOR_PUSH(&shapes->tensors, tensor);
}

const ShapedTensor *shapes_find_uid(const Shapes *shapes, int64_t uid) {
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        if (shapes->tensors.items[t].uid == uid) {
            return &shapes->tensors.items[t];
        }
    }
    return NULL;
}

void shapes_relate(Shapes *shapes, Relation relation) {
    VECTOR_PUSH(&shapes->relations, relation);
}

static bool are_related(const Shapes *shapes, size_t a, size_t b) {
    for (size_t i = 0; i < shapes->relations.count; i++) {
        size_t from = root_of(shapes, shapes->relations.items[i].from);
        size_t to = root_of(shapes, shapes->relations.items[i].to);
        if ((from == a && to == b) || (from == b && to == a)) {
            return true;
        }
    }
    return false;
}

void shapes_tie(Shapes *shapes, size_t one, size_t other) {
    size_t a = root_of(shapes, one);
    size_t b = root_of(shapes, other);
    Axis *axes = shapes->axes.items;
    if (axes[a].logged == axes[b].logged) {
        // An axis with a name stands for the others, so that reports can use the name.
        bool a_leads =
            (axes[a].name != NULL) != (axes[b].name != NULL) ? axes[a].name != NULL : a < b;
        axes[a_leads ? b : a].same_as = a_leads ? a : b;
    } else if (axes[a].logged > 1 && axes[b].logged > 1 &&
               (shapes->keys == 0 || !are_related(shapes, a, b))) {
        axes[a].fixed = axes[b].fixed = true;
    }
}

// The free or fixed axis that this one follows from.
static size_t origin_of(const Shapes *shapes, size_t axis) {
    axis = root_of(shapes, axis);
    size_t relation = shapes->axes.items[axis].relation;
    return relation > 0 ? origin_of(shapes, shapes->relations.items[relation - 1].from) : axis;
}

void shapes_settle(Shapes *shapes) {
    Axis *axes = shapes->axes.items;
    for (size_t i = 0; i < shapes->relations.count; i++) {
        const Relation *relation = &shapes->relations.items[i];
        size_t to = root_of(shapes, relation->to);
        if (axes[to].relation == 0 && origin_of(shapes, relation->from) != to) {
            axes[to].relation = i + 1;
        }
    }
    for (size_t i = 0; i < shapes->axes.count; i++) {
        axes[origin_of(shapes, i)].fixed |= axes[i].fixed && axes[i].logged > 1;
    }
    for (size_t dimension = 0; dimension < TENSOR_RANK_LIMIT; dimension++) {
        for (size_t i = 0; i < shapes->axes.count; i++) {
            if (axes[i].dimension == dimension && origin_of(shapes, i) == i && !axes[i].fixed) {
                VECTOR_PUSH(&shapes->free, i);
            }
        }
    }
}

static int64_t follow(const Shapes *shapes, const Relation *relation) {
    int64_t from = shapes_size(shapes, relation->from);
    int64_t reach = 0;
    bool fits = from >= 1 && !__builtin_mul_overflow(from, relation->times, &reach) &&
                !__builtin_add_overflow(reach, relation->plus, &reach) && reach >= 0;
    return fits ? reach / relation->over + relation->offset : 0;
}

int64_t shapes_size(const Shapes *shapes, size_t axis) {
    const Axis *root = &shapes->axes.items[root_of(shapes, axis)];
    return root->relation > 0 ? follow(shapes, &shapes->relations.items[root->relation - 1])
                              : root->size;
}

bool shapes_are_consistent(const Shapes *shapes) {
    for (size_t i = 0; i < shapes->relations.count; i++) {
        const Relation *relation = &shapes->relations.items[i];
        int64_t size = follow(shapes, relation);
        if (size < 1 || size != shapes_size(shapes, relation->to)) {
            return false;
        }
    }
    // With a mask at the bottom right, the queries beyond the number of keys would see nothing.
    return shapes->keys == 0 || !shapes->values.attention->settings.bottom_right ||
           shapes->axes.items[shapes->queries - 1].logged >
               shapes->axes.items[shapes->keys - 1].logged ||
           shapes_size(shapes, shapes->queries - 1) <= shapes_size(shapes, shapes->keys - 1);
}

size_t shapes_length_in(const Shapes *shapes, const GraphTensor *tensor) {
    int type = tensor->shape.type != NULL ? tensor->shape.type->id : -1;
    if (shapes->keys == 0 || !tensor->by_value || !tensor->has_value ||
        (type != API_DATA_INT32 && type != API_DATA_INT64)) {
        return 0;
    }
    return tensor->value == (double)shapes->axes.items[shapes->keys - 1].logged ? shapes->keys
           : tensor->value == (double)shapes->axes.items[shapes->queries - 1].logged
               ? shapes->queries
               : 0;
}

uint64_t shapes_key(const Shapes *shapes) {
    uint64_t key = 0;
    for (size_t i = 0; i < shapes->axes.count; i++) {
        key = hash_number(key, (uint64_t)shapes->axes.items[i].size);
    }
    return key;
}

// The dimension with the next larger stride that addresses anything, or the rank.
static size_t next_outer(const Tensor *tensor, int64_t stride) {
    size_t found = tensor->dims.count;
    for (size_t d = 0; d < tensor->dims.count; d++) {
        if (tensor->dims.items[d] > 1 && tensor->strides.items[d] > stride &&
            (found == tensor->dims.count ||
             tensor->strides.items[d] < tensor->strides.items[found])) {
            found = d;
        }
    }
    return found;
}

static void replace_stride(const Tensor *logged, int64_t before, int64_t after, int64_t *strides) {
    for (size_t d = 0; d < logged->dims.count; d++) {
        strides[d] = logged->strides.items[d] == before ? after : strides[d];
    }
}

// False for overlapping dimensions, whose logged strides serve smaller sizes as well.
static bool restride(const Tensor *logged, const int64_t *dims, int64_t *strides) {
    size_t rank = logged->dims.count;
    for (size_t inner = next_outer(logged, 0), outer = 0; inner < rank; inner = outer) {
        int64_t stride = logged->strides.items[inner];
        int64_t extent = 0;
        if (__builtin_mul_overflow(stride, logged->dims.items[inner], &extent)) {
            return false;
        }
        outer = next_outer(logged, stride);
        int64_t pitch = outer < rank ? logged->strides.items[outer] : extent;
        if (pitch < extent) {
            return false;
        }
        replace_stride(logged, extent, strides[inner] * dims[inner], strides);
        // Whole rows of padding shrink with the rows.
        int64_t padding =
            pitch % stride == 0 ? (pitch - extent) / stride * strides[inner] : pitch - extent;
        replace_stride(logged, pitch, strides[inner] * dims[inner] + padding, strides);
    }
    return true;
}

static bool has_twin_strides(const Tensor *tensor) {
    for (size_t a = 0; a < tensor->dims.count; a++) {
        for (size_t b = 0; b < a; b++) {
            if (tensor->dims.items[a] > 1 && tensor->dims.items[b] > 1 &&
                tensor->strides.items[a] > 0 &&
                tensor->strides.items[a] == tensor->strides.items[b]) {
                return true;
            }
        }
    }
    return false;
}

Tensor shapes_resize(const Shapes *shapes, const ShapedTensor *tensor, Arena *arena) {
    const Tensor *logged = &tensor->logged;
    Tensor resized = tensor_copy(logged, arena);
    int64_t *dims = (int64_t *)resized.dims.items;
    for (size_t d = 0; d < logged->dims.count; d++) {
        dims[d] = shapes_size(shapes, tensor->first_axis + d);
    }
    if (has_twin_strides(logged) || !restride(logged, dims, (int64_t *)resized.strides.items)) {
        resized.strides = integers_copy(logged->strides, arena);
    }
    return resized;
}

void shapes_free(Shapes *shapes) {
    VECTOR_FREE(&shapes->tensors);
    VECTOR_FREE(&shapes->axes);
    VECTOR_FREE(&shapes->relations);
    VECTOR_FREE(&shapes->free);
    arena_free(&shapes->arena);
}
