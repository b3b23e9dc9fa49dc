#include "replay/search/attention_rules.h"

#include "model/patterns/wiring.h"
#include "replay/data/attention.h"

enum { BATCH, HEADS, ROWS, COLUMNS, RANK };
// What an axis of one of attention's tensors counts.
typedef enum { QUERIES, KEYS, FEATURES, V_FEATURES, SIZES, OTHER = SIZES } Size;

static const struct {
    AttentionTensor role;
    Size rows, columns;
} layouts[] = {
    {ATTENTION_Q, QUERIES, FEATURES},    {ATTENTION_K, KEYS, FEATURES},
    {ATTENTION_V, KEYS, V_FEATURES},     {ATTENTION_O, QUERIES, V_FEATURES},
    {ATTENTION_DO, QUERIES, V_FEATURES}, {ATTENTION_DQ, QUERIES, FEATURES},
    {ATTENTION_DK, KEYS, FEATURES},      {ATTENTION_DV, KEYS, V_FEATURES},
    {ATTENTION_STATS, QUERIES, OTHER},   {ATTENTION_ROW_MAX, QUERIES, OTHER},
    {ATTENTION_ROW_SUM, QUERIES, OTHER}, {ATTENTION_BIAS, QUERIES, KEYS},
    {ATTENTION_DBIAS, QUERIES, KEYS},    {ATTENTION_DROPOUT_MASK, QUERIES, KEYS},
    {ATTENTION_SCORES, QUERIES, KEYS},   {ATTENTION_PRODUCT, QUERIES, KEYS},
};

static const ShapedTensor *tensor_of(const Shapes *shapes, AttentionTensor role) {
    const Attention *attention = shapes->values.attention;
    const ShapedTensor *tensor =
        attention->has[role] ? shapes_find_uid(shapes, attention->uids[role]) : NULL;
    return tensor != NULL && tensor->logged.dims.count == RANK ? tensor : NULL;
}

// The page table of K or V if that is a container of pages, and otherwise NULL.
static const ShapedTensor *page_table_of(const Shapes *shapes, AttentionTensor role) {
    return role == ATTENTION_K   ? tensor_of(shapes, ATTENTION_K_PAGE_TABLE)
           : role == ATTENTION_V ? tensor_of(shapes, ATTENTION_V_PAGE_TABLE)
                                 : NULL;
}

static bool is_container(const Shapes *shapes, const ShapedTensor *tensor) {
    return (page_table_of(shapes, ATTENTION_K) != NULL &&
            tensor == tensor_of(shapes, ATTENTION_K)) ||
           (page_table_of(shapes, ATTENTION_V) != NULL && tensor == tensor_of(shapes, ATTENTION_V));
}

// Adds an axis that stands for one of attention's sizes. Reports find it in the tensor of `role`.
static size_t add_size(Shapes *shapes, const char *name, int64_t logged, AttentionTensor role,
                       size_t dimension) {
    const ShapedTensor *tensor = tensor_of(shapes, role);
    size_t axis =
        shapes_add_axis(shapes, (size_t)(tensor - shapes->tensors.items), dimension, logged);
    shapes->axes.items[axis].name = name;
    return axis;
}

static bool tie_if_equal(Shapes *shapes, size_t axis, size_t size) {
    bool is_equal = shapes->axes.items[axis].logged == shapes->axes.items[size].logged;
    if (is_equal) {
        shapes_tie(shapes, axis, size);
    }
    return is_equal;
}

// Each key/value head keeps its number of query heads. Offsets have one more element than the
// batch.
static void relate_batch_and_heads(Shapes *shapes, const AttentionSettings *settings) {
    bool is_grouped = settings->kv_heads > 1 && settings->kv_heads < settings->heads;
    size_t batch = add_size(shapes, "batch", settings->batch, ATTENTION_Q, BATCH);
    size_t heads = add_size(shapes, "heads", settings->heads, ATTENTION_Q, HEADS);
    size_t kv_heads = add_size(shapes, "key/value heads", is_grouped ? settings->kv_heads : 0,
                               ATTENTION_K, HEADS);
    if (is_grouped) {
        shapes_relate(shapes,
                      (Relation){kv_heads, heads, settings->heads / settings->kv_heads, .over = 1});
    }
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        const ShapedTensor *tensor = &shapes->tensors.items[t];
        size_t first = tensor->first_axis;
        if (tensor->logged.dims.count > 0 && !is_container(shapes, tensor) &&
            !tie_if_equal(shapes, first, batch) &&
            tensor->logged.dims.items[0] == settings->batch + 1) {
            shapes_relate(shapes, (Relation){batch, first, 1, .over = 1, .offset = 1});
        }
        if (tensor->logged.dims.count > HEADS && !tie_if_equal(shapes, first + HEADS, heads)) {
            tie_if_equal(shapes, first + HEADS, kv_heads);
        }
    }
}

// The pages keep their size and their number, so the table follows from the length.
static void relate_pages(Shapes *shapes, size_t page_axis, const ShapedTensor *container,
                         const ShapedTensor *table, size_t keys) {
    Axis *axes = shapes->axes.items;
    int64_t page = axes[page_axis].logged;
    axes[page_axis].fixed = axes[container->first_axis].fixed = true;
    if (page >= 1 && page <= INT32_MAX) {
        size_t entries = table->first_axis + ROWS;
        int64_t spare = axes[entries].logged - (axes[keys].logged + page - 1) / page;
        shapes_relate(shapes, (Relation){keys, entries, 1, page - 1, page, spare});
        // A length that fills its last page has to go on doing so.
        if (spare == 0 && axes[keys].logged % page == 0) {
            shapes_relate(shapes, (Relation){entries, keys, page, .over = 1});
        }
    }
}

// The operations inside a single attention operation work on scores, or on a number for each query.
static void relate_nested(Shapes *shapes, const size_t sizes[SIZES]) {
    const Graph *graph = shapes->values.graph;
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (size_t i = 0;
             node->nesting.parent != 0 && node->row != NULL && i < node->row->attribute_count;
             i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            const GraphTensor *tensor = attribute->kind == ATTRIBUTE_TENSOR
                                            ? graph_node_tensor(graph, node, attribute->id)
                                            : NULL;
            if (tensor != NULL && tensor->shape.dims.count == RANK) {
                size_t first = shapes_find_uid(shapes, tensor->uid)->first_axis;
                shapes_tie(shapes, first + ROWS, sizes[QUERIES]);
                shapes_tie(shapes, first + COLUMNS, sizes[KEYS]);
            }
        }
    }
}

static bool has_rules(const Shapes *shapes) {
    const Attention *attention = shapes->values.attention;
    return attention != NULL && tensor_of(shapes, ATTENTION_Q) != NULL &&
           tensor_of(shapes, ATTENTION_K) != NULL && tensor_of(shapes, ATTENTION_V) != NULL &&
           attention->settings.batch >= 1 && attention->settings.batch <= INT32_MAX &&
           attention->settings.kv_length >= 1 && attention->settings.kv_length <= INT32_MAX;
}

static size_t axis_in(const Shapes *shapes, AttentionTensor role, size_t axis) {
    return attention_is_transposed(&shapes->values, role) ? ROWS + COLUMNS - axis : axis;
}

void attention_relate(Shapes *shapes) {
    if (!has_rules(shapes)) {
        return;
    }
    const AttentionSettings *settings = &shapes->values.attention->settings;
    relate_batch_and_heads(shapes, settings);
    size_t sizes[SIZES];
    sizes[QUERIES] = add_size(shapes, "queries", settings->q_length, ATTENTION_Q, ROWS);
    sizes[KEYS] = add_size(shapes, "keys", settings->kv_length, ATTENTION_K,
                           axis_in(shapes, ATTENTION_K, ROWS));
    sizes[FEATURES] = add_size(shapes, "head size", settings->head_size, ATTENTION_Q, COLUMNS);
    sizes[V_FEATURES] = add_size(shapes, "head size of V", settings->v_head_size, ATTENTION_V,
                                 axis_in(shapes, ATTENTION_V, COLUMNS));
    tie_if_equal(shapes, sizes[FEATURES], sizes[V_FEATURES]);
    shapes->axes.items[sizes[FEATURES]].picks_kernel =
        shapes->axes.items[sizes[V_FEATURES]].picks_kernel = true;
    shapes->queries = sizes[QUERIES] + 1;
    shapes->keys = sizes[KEYS] + 1;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        const ShapedTensor *tensor = tensor_of(shapes, layouts[i].role);
        if (tensor == NULL) {
            continue;
        }
        size_t rows = tensor->first_axis + axis_in(shapes, layouts[i].role, ROWS);
        const ShapedTensor *table = page_table_of(shapes, layouts[i].role);
        if (table != NULL) {
            relate_pages(shapes, rows, tensor, table, sizes[KEYS]);
        } else {
            shapes_tie(shapes, rows, sizes[layouts[i].rows]);
        }
        if (layouts[i].columns != OTHER) {
            shapes_tie(shapes, tensor->first_axis + axis_in(shapes, layouts[i].role, COLUMNS),
                       sizes[layouts[i].columns]);
        }
    }
    relate_nested(shapes, sizes);
    // A block mask has a bit for each tile, and the size of a tile is not logged.
    if (shapes->values.attention->has[ATTENTION_BLOCK_MASK]) {
        const ShapedTensor *mask = tensor_of(shapes, ATTENTION_BLOCK_MASK);
        shapes->axes.items[sizes[QUERIES]].fixed = shapes->axes.items[sizes[KEYS]].fixed = true;
        for (size_t axis = ROWS; mask != NULL && axis < RANK; axis++) {
            shapes->axes.items[mask->first_axis + axis].fixed = true;
        }
    }
}

bool attention_covers(const Shapes *shapes, const GraphNode *node) {
    return shapes->keys > 0 && (node_has_flag(node, OPERATION_ATTENTION) ||
                                node_is(node, API_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR));
}

// A mask may have a length as a number, and sequences may share their lengths or their offsets.
void attention_tie_lengths(Shapes *shapes) {
    if (shapes->keys == 0) {
        return;
    }
    const AttentionSettings *settings = &shapes->values.attention->settings;
    const Graph *graph = shapes->values.graph;
    bool may_rely =
        settings->bottom_right || settings->padded != ANSWER_NO || settings->ragged != ANSWER_NO;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        may_rely |= shapes_length_in(shapes, graph->tensors[t]) > 0;
    }
    if (may_rely) {
        tie_if_equal(shapes, shapes->queries - 1, shapes->keys - 1);
    }
}
