#include "analysis/summary/size_groups.h"

#include "model/computation/layer.h"

// A network may run one layer at a few sizes. It may also have dozens of layers that differ only in
// their channels, so it takes many more operations to form a group in which those vary too.
typedef enum { BY_LAYER, BY_SETTINGS, LEVELS } Level;
static const uint64_t fewest_sizes[LEVELS] = {[BY_LAYER] = 4, [BY_SETTINGS] = 200};

enum { ATTENTION_SIZES = 6, FOLLOWED_OPERANDS = 4, FOLLOWED_DIMS = 6 };
enum { FOLLOWED_SIZES = FOLLOWED_OPERANDS * FOLLOWED_DIMS };

typedef struct {
    SizeGroup group;
    int64_t least[FOLLOWED_SIZES], most[FOLLOWED_SIZES];
    bool has_unequal_lengths; // of queries and keys
} Gathering;

// Operations of one group also have the same types, ranks and layout.
static uint64_t key_of(const Problem *problem, Level level) {
    uint64_t key = level == BY_LAYER ? problem_layer_key(problem) : problem->settings_key;
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Tensor *shape = &problem->operands[i].shape;
        key = hash_number(key + shape->dims.count, (uintptr_t)shape->type);
    }
    const char *layout = problem_layout(problem);
    return hash_slice(key + level, slice_of(layout != NULL ? layout : ""));
}

static void read_sizes(const Problem *problem, int64_t sizes[FOLLOWED_SIZES]) {
    const AttentionSettings *attention = problem->attention;
    if (attention != NULL) {
        const int64_t own[ATTENTION_SIZES] = {attention->batch,     attention->q_length,
                                              attention->kv_length, attention->heads,
                                              attention->kv_heads,  attention->head_size};
        memcpy(sizes, own, sizeof own);
        return;
    }
    for (size_t i = 0; i < problem->operand_count && i < FOLLOWED_OPERANDS; i++) {
        Integers dims = problem->operands[i].shape.dims;
        for (size_t d = 0; d < dims.count && d < FOLLOWED_DIMS; d++) {
            sizes[i * FOLLOWED_DIMS + d] = dims.items[d];
        }
    }
}

static bool is_same_engine(const Choice *a, const Choice *b) {
    return a->engine == b->engine &&
           (a->algorithm == NULL || b->algorithm == NULL ? a->algorithm == b->algorithm
                                                         : strcmp(a->algorithm, b->algorithm) == 0);
}

static void add_choice(SizeGroup *group, const Choice *choice) {
    for (size_t i = 0; i < group->choice_count; i++) {
        if (is_same_engine(group->choices[i], choice)) {
            return;
        }
    }
    if (group->choice_count < MOST_GROUP_CHOICES) {
        group->choices[group->choice_count++] = choice;
    } else {
        group->has_further_choices = true;
    }
}

static void add_member(Gathering *gathering, const OperationUse *use) {
    SizeGroup *group = &gathering->group;
    const Problem *problem = &use->operation->problem;
    int64_t sizes[FOLLOWED_SIZES] = {0};
    read_sizes(problem, sizes);
    for (size_t i = 0; i < FOLLOWED_SIZES; i++) {
        if (group->operations == 0 || sizes[i] < gathering->least[i]) {
            gathering->least[i] = sizes[i];
        }
        if (group->operations == 0 || sizes[i] > gathering->most[i]) {
            gathering->most[i] = sizes[i];
        }
    }
    gathering->has_unequal_lengths |=
        problem->attention != NULL && problem->attention->q_length != problem->attention->kv_length;
    group->operations++;
    group->calls += use->count;
    add_choice(group, &use->operation->choice);
}

static void add_range(Gathering *gathering, size_t index, const char *name, const char *operand) {
    SizeGroup *group = &gathering->group;
    if (gathering->least[index] < gathering->most[index] && group->range_count < MOST_SIZE_RANGES) {
        group->ranges[group->range_count++] =
            (SizeRange){name, operand, gathering->least[index], gathering->most[index]};
    }
}

static void name_attention_ranges(Gathering *gathering) {
    static const char *const names[ATTENTION_SIZES] = {"batch_size", "query_length",   "key_length",
                                                       "head_count", "key_head_count", "head_size"};
    for (size_t i = 0; i < ATTENTION_SIZES; i++) {
        if (gathering->has_unequal_lengths || (i != 1 && i != 2)) {
            add_range(gathering, i, names[i], NULL);
        } else if (i == 1) {
            add_range(gathering, i, "length", NULL);
        }
    }
}

// `most` holds the greatest size of each dimension. Frameworks give a sequence to a convolution as
// an image with one row or column.
static const char *dimension_name(const Problem *problem, const Operand *operand,
                                  const int64_t *most, size_t dimension) {
    static const char *const of_sequence[] = {"batch_size", "length", "width"};
    static const char *const of_image[] = {"batch_size", "channel_count", "height", "width"};
    static const char *const of_volume[FOLLOWED_DIMS] = {
        "batch_size", "channel_count", "depth", "height", "width", "last_size"};
    size_t rank = operand->shape.dims.count;
    if (operand->is_filter) {
        return "filter_size";
    }
    if (rank > COUNT_OF(of_image)) {
        return of_volume[dimension];
    }
    if (rank == COUNT_OF(of_image)) {
        return dimension >= 2 && (most[2] == 1 || most[3] == 1) ? "length" : of_image[dimension];
    }
    // An RNN's data descriptor has its length first.
    bool is_swapped = problem->parameters_give_sizes && most[2] > 1 && dimension < 2;
    return of_sequence[is_swapped ? 1 - dimension : dimension];
}

// The sizes of the other operands mostly follow from those of the first that varies.
static void name_ranges(Gathering *gathering) {
    const Problem *problem = &gathering->group.first->operation->problem;
    if (problem->attention != NULL) {
        name_attention_ranges(gathering);
        return;
    }
    for (size_t i = 0;
         i < problem->operand_count && i < FOLLOWED_OPERANDS && gathering->group.range_count == 0;
         i++) {
        const Operand *operand = &problem->operands[i];
        for (size_t d = 0; d < operand->shape.dims.count && d < FOLLOWED_DIMS; d++) {
            add_range(gathering, i * FOLLOWED_DIMS + d,
                      dimension_name(problem, operand, gathering->most + i * FOLLOWED_DIMS, d),
                      i > 0 ? operand->name : NULL);
        }
    }
}

static bool is_candidate(const SizeGroups *groups, const OperationUse *use, Level level) {
    const Problem *problem = &use->operation->problem;
    return use->used && problem->is_readable &&
           (level == BY_LAYER || map_get(&groups->by_key, key_of(problem, BY_LAYER)) == NULL);
}

// Maps each key to the number of different problems that have it.
static Map count_sizes(const SizeGroups *groups, const Usage *usage, Level level, Arena *arena) {
    Map counts = {0};
    Map seen = {0};
    for (size_t i = 0; i < usage->operations.count; i++) {
        OperationUse *use = usage_operation(usage, i);
        const Problem *problem = &use->operation->problem;
        if (!is_candidate(groups, use, level) || map_get(&seen, problem->key) != NULL) {
            continue;
        }
        map_put(&seen, problem->key, use);
        uint64_t key = key_of(problem, level);
        uint64_t *count = map_get(&counts, key);
        count = count != NULL ? count : ARENA_NEW(arena, uint64_t, 1);
        ++*count;
        map_put(&counts, key, count);
    }
    map_free(&seen);
    return counts;
}

static void form_groups(SizeGroups *groups, const Usage *usage, Level level) {
    Arena scratch = {0};
    Map counts = count_sizes(groups, usage, level, &scratch);
    for (size_t i = 0; i < usage->operations.count; i++) {
        const OperationUse *use = usage_operation(usage, i);
        uint64_t key = key_of(&use->operation->problem, level);
        const uint64_t *sizes = is_candidate(groups, use, level) ? map_get(&counts, key) : NULL;
        if (sizes == NULL || *sizes < fewest_sizes[level]) {
            continue;
        }
        Gathering *gathering = map_get(&groups->by_key, key);
        if (gathering == NULL) {
            gathering = ARENA_NEW(&groups->arena, Gathering, 1);
            gathering->group = (SizeGroup){use, .sizes = *sizes};
            map_put(&groups->by_key, key, gathering);
        }
        add_member(gathering, use);
    }
    map_free(&counts);
    arena_free(&scratch);
}

// Operations that differ in something else, such as their strides, have no range of sizes.
const SizeGroup *size_groups_find(const SizeGroups *groups, const OperationUse *use) {
    for (Level level = 0; level < LEVELS && use->used && groups->by_key.count > 0; level++) {
        const SizeGroup *group = map_get(&groups->by_key, key_of(&use->operation->problem, level));
        if (group != NULL) {
            return group->range_count > 0 ? group : NULL;
        }
    }
    return NULL;
}

SizeGroups size_groups_of(const Usage *usage) {
    SizeGroups groups = {.arena.overflow = usage->arena.overflow};
    for (Level level = 0; level < LEVELS; level++) {
        form_groups(&groups, usage, level);
    }
    for (size_t i = 0; i < groups.by_key.capacity; i++) {
        if (groups.by_key.slots[i].value != NULL) {
            paged_memory_note_use(groups.arena.overflow);
            name_ranges(groups.by_key.slots[i].value);
        }
    }
    for (size_t i = 0; i < usage->operations.count; i++) {
        const OperationUse *use = usage_operation(usage, i);
        const SizeGroup *group = size_groups_find(&groups, use);
        if (group != NULL && group->first == use) {
            VECTOR_PUSH(&groups.list, group);
        }
    }
    return groups;
}

void size_groups_free(SizeGroups *groups) {
    VECTOR_FREE(&groups->list);
    map_free(&groups->by_key);
    arena_free(&groups->arena);
}
