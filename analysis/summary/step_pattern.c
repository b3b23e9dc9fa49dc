#include "analysis/summary/step_pattern.h"

#include "model/computation/layer.h"

// A call that is no trial. The hashes are short, since a process may have a million calls.
typedef struct {
    StepPosition *position;
    uint32_t layer;  // the same for one layer and direction at any size
    uint32_t exact;  // of the problem
    uint32_t family; // of kind_without_direction
    uint32_t owner;  // the same for all gradients of one layer
    uint16_t thread;
    bool is_backward, is_attention, failed;
    bool may_be_transposed; // A transposed convolution runs forward as a data gradient.
    bool starts_step;
} Item;

typedef VECTOR(Item) Items;
typedef VECTOR(uint32_t) Hashes;

Slice kind_without_direction(const char *kind) {
    const char *direction = strstr(kind, "_forward");
    direction = direction != NULL ? direction : strstr(kind, "_backward");
    // The gradient of a bias is an operation of its own, which not every layer has.
    return direction != NULL && !slice_ends_with(slice_of(kind), "_bias")
               ? slice_between(kind, direction)
               : slice_of(kind);
}

const char *pass_name(Pass pass) {
    return pass == PASS_FORWARD ? "forward" : pass == PASS_BACKWARD ? "backward" : NULL;
}

static Item item_of(const StepCall *call, StepPosition *position) {
    const Problem *problem = &call->operation->problem;
    uint64_t sizes = problem_own_sizes_key(problem);
    Slice kind = slice_of(problem->kind);
    Slice family = kind_without_direction(problem->kind);
    position->kind = problem->kind;
    return (Item){position,
                  (uint32_t)hash_slice(sizes, kind),
                  (uint32_t)problem->key,
                  (uint32_t)hash_slice(0, family),
                  (uint32_t)hash_slice(problem->parameters_give_sizes ? 0 : sizes, family),
                  call->thread,
                  problem->is_backward,
                  problem->attention != NULL,
                  call->failed,
                  .may_be_transposed = slice_ends_with(kind, "convolution_backward_data")};
}

// The length of the shortest start that the whole list repeats. It is `count` if there is none.
static size_t period_of(const uint32_t *items, size_t count) {
    if (count == 0) {
        return 0;
    }
    // borders[i] is the longest start of the list that also ends at i.
    uint32_t *borders = memory_zeroed(count, sizeof *borders);
    for (size_t i = 1; i < count; i++) {
        uint32_t length = borders[i - 1];
        while (length > 0 && items[i] != items[length]) {
            length = borders[length - 1];
        }
        borders[i] = length + (items[i] == items[length]);
    }
    size_t period = count - borders[count - 1];
    free(borders);
    return period;
}

// Steps of training

static bool is_surely_backward(const Item *item) {
    return item->is_backward && !item->may_be_transposed;
}

// PyTorch runs the backward pass on threads of its own.
static void mark_passes_by_thread(Items *items) {
    Map backward_threads = {0};
    for (size_t i = 0; i < items->count; i++) {
        if (is_surely_backward(&items->items[i])) {
            map_put(&backward_threads, items->items[i].thread, items);
        }
    }
    for (Item *item = items->items; item < items->items + items->count; item++) {
        item->position->pass =
            map_get(&backward_threads, item->thread) != NULL ? PASS_BACKWARD : PASS_FORWARD;
    }
    map_free(&backward_threads);
}

// A backward pass may run forward operations too, for a transposed convolution or to compute a
// result again. So it lasts until the first layer returns, if that ever does.
static void mark_passes_by_order(Items *items, size_t first_backward) {
    Item *all = items->items;
    bool first_returns = false;
    for (size_t i = first_backward; i < items->count; i++) {
        first_returns |= all[i].layer == all[0].layer && !is_surely_backward(&all[0]);
    }
    Pass pass = PASS_FORWARD;
    for (size_t i = 0; i < items->count; i++) {
        const Item *next = i + 1 < items->count ? &all[i + 1] : NULL;
        bool has_twin = next != NULL && is_surely_backward(next) && next->owner == all[i].owner;
        if (is_surely_backward(&all[i]) || (all[i].is_backward && has_twin)) {
            pass = PASS_BACKWARD;
        } else if (first_returns ? all[i].layer == all[0].layer
                                 : !all[i].is_backward && next != NULL && !next->is_backward) {
            pass = PASS_FORWARD;
        }
        all[i].position->pass = (uint8_t)pass;
    }
}

// A step starts after a backward pass, or after a whole forward pass that evaluates the model.
// Gives a hash of each step but the last.
static Hashes split_at_passes(Items *items) {
    Hashes steps = {0};
    uint64_t hash = 0;
    uint64_t trained_forward = 0; // the hash of the last forward pass that a backward pass followed
    Pass before = PASS_NONE;
    for (Item *item = items->items; item < items->items + items->count; item++) {
        Pass pass = item->position->pass;
        if (pass == PASS_BACKWARD && before == PASS_FORWARD) {
            trained_forward = hash;
        }
        item->starts_step =
            before == PASS_NONE ||
            (pass == PASS_FORWARD && (before == PASS_BACKWARD || hash == trained_forward));
        if (item->starts_step && before != PASS_NONE) {
            VECTOR_PUSH(&steps, (uint32_t)hash);
        }
        hash = hash_number(item->starts_step ? 0 : hash, item->layer);
        before = pass;
    }
    return steps;
}

// One step may have several passes of each direction, as that of two networks in turn does.
static void find_training_steps(Items *items) {
    Hashes steps = split_at_passes(items);
    size_t period = period_of(steps.items, steps.count);
    size_t started = 0;
    for (size_t i = 0; i < items->count && period > 1 && 2 * period <= steps.count + 1; i++) {
        Item *item = &items->items[i];
        item->starts_step = item->starts_step && started++ % period == 0;
    }
    VECTOR_FREE(&steps);
}

// Steps of inference

// The layers of a language model are all alike, but its lengths change from step to step. Gives the
// number of calls from one such change to the next, or 0 if they come irregularly.
static size_t calls_between_changes(const Items *items, size_t period) {
    size_t length = 0;
    for (size_t i = period; i < items->count; i += period) {
        bool changes = false;
        for (size_t k = i; k < i + period && k < items->count; k++) {
            changes |= items->items[k].exact != items->items[k - period].exact;
        }
        length = length == 0 && changes ? i : length;
        if (changes && i % length != 0) {
            return 0;
        }
    }
    return length;
}

// The number of calls in a step, or 0 if the calls do not repeat.
static size_t length_of_inference_step(const Items *items) {
    enum { CONVINCING_REPEAT = 3 };
    uint32_t *layers = memory_zeroed(items->count, sizeof *layers);
    bool is_all_attention = true;
    for (size_t i = 0; i < items->count; i++) {
        layers[i] = items->items[i].layer;
        is_all_attention &= items->items[i].is_attention;
    }
    size_t period = period_of(layers, items->count);
    free(layers);
    if (period == 0 || (items->count < 2 * period && items->count < period + CONVINCING_REPEAT)) {
        return 0;
    }
    return is_all_attention || period == 1 ? calls_between_changes(items, period) : period;
}

// Counting

enum { MOST_FAMILIES = 64 };

typedef struct {
    uint32_t family, count;
    Pass pass;
    const Item *lone_gradient; // the last one counted, unless its layer's other gradient has come
} Counter;

typedef struct {
    Counter items[MOST_FAMILIES];
    size_t count;
} Counters;

// NULL if there is no room.
static Counter *counter_of(Counters *counters, const Item *item) {
    for (Counter *at = counters->items; at < counters->items + counters->count; at++) {
        if (at->family == item->family && at->pass == item->position->pass) {
            return at;
        }
    }
    if (counters->count == MOST_FAMILIES) {
        return NULL;
    }
    counters->items[counters->count] = (Counter){item->family, .pass = item->position->pass};
    return &counters->items[counters->count++];
}

// The gradients of one layer's data and of its weights count as one.
static void count_item(Counter *counter, const Item *item) {
    const Item *last = counter->lone_gradient;
    bool is_twin = last != NULL && item->is_backward && last->owner == item->owner &&
                   strcmp(last->position->kind, item->position->kind) != 0;
    counter->count += !is_twin;
    counter->lone_gradient =
        !is_twin && item->is_backward && item->position->pass == PASS_BACKWARD ? item : NULL;
    item->position->index = counter->count;
}

// The log may end inside its last step, so that step takes its totals from the latest such pass.
static void count_step(const Item *start, const Item *end, bool is_last, Counters *previous) {
    Counters counters;
    counters.count = 0;
    for (const Item *item = start; item < end; item++) {
        Counter *counter = counter_of(&counters, item);
        if (counter != NULL) {
            count_item(counter, item);
        }
    }
    for (const Item *item = start; item < end; item++) {
        const Counter *counter = counter_of(&counters, item);
        const Counter *before = counter_of(previous, item);
        bool may_be_cut = is_last && item->position->pass == end[-1].position->pass;
        uint32_t total = counter != NULL ? counter->count : 0;
        if (may_be_cut && before != NULL && before->count >= total) {
            total = before->count;
        } else if (may_be_cut && end[-1].failed) {
            total = 0;
        }
        item->position->total = total;
    }
    for (const Item *item = start; item < end; item++) {
        Counter *before = counter_of(previous, item);
        if (before != NULL) {
            before->count = item->position->total;
        }
    }
}

// If the start of the log is missing, the steps have no numbers, and the first may be partial.
static void count_steps(const Items *items, bool has_steps, bool lacks_start) {
    Counters previous = {0};
    const Item *last = items->items + items->count;
    uint32_t number = 0;
    for (const Item *start = items->items, *end = start + 1; start < last; start = end++) {
        while (end < last && !end->starts_step) {
            end++;
        }
        if (++number > 1 || !lacks_start) {
            count_step(start, end, end == last, &previous);
        }
        for (const Item *item = start; item < end && has_steps && !lacks_start; item++) {
            item->position->step = number;
        }
    }
}

// Trials

static bool is_same_run(const StepCall *a, const StepCall *b) {
    return a->thread == b->thread && a->operation->problem.key == b->operation->problem.key;
}

// The number of trials at the start of some calls of one problem. Autotuning tries three choices or
// more. The calls at the end are real if they return to a choice, or repeat it more than the
// others.
static size_t count_trials(const StepCall *run, size_t count) {
    size_t last_start = count - 1; // of the calls at the end that have one choice
    while (last_start > 0 && run[last_start - 1].operation == run[last_start].operation) {
        last_start--;
    }
    const Operation *last = run[count - 1].operation;
    const Operation *other = NULL;
    bool has_third = false;
    bool returns = false;
    bool all_failed = true;
    size_t repeats = 0; // of the last choice before the end
    for (size_t i = 0; i < last_start; i++) {
        returns |= run[i].operation == last;
        has_third |= other != NULL && run[i].operation != other && run[i].operation != last;
        other = other == NULL && run[i].operation != last ? run[i].operation : other;
        all_failed &= run[i].failed;
        repeats = i > 0 && run[i].operation == run[i - 1].operation ? repeats + 1 : 1;
    }
    if (all_failed || (has_third && returns)) {
        return last_start;
    }
    return !has_third ? 0 : last_start + repeats < count ? last_start + repeats : count;
}

// XLA tunes while it compiles, in runs that hold nothing but trials. Its earlier calls of such a
// problem are trials too, so the runs are looked at from the end.
static void mark_trials(const StepCall *calls, size_t count, PagedMemory *paged,
                        StepPosition *positions) {
    Map tuned_later = {0};
    for (size_t end = count, start = count; end > 0; end = start) {
        paged_memory_note_use(paged);
        while (start > 0 && is_same_run(&calls[start - 1], &calls[end - 1])) {
            start--;
        }
        uint64_t key = calls[start].operation->problem.key;
        size_t trials = map_get(&tuned_later, key) != NULL
                            ? end - start
                            : count_trials(calls + start, end - start);
        if (trials == end - start) {
            map_put(&tuned_later, key, positions);
        }
        for (size_t i = start; i < start + trials; i++) {
            positions[i].is_trial = true;
        }
    }
    map_free(&tuned_later);
}

static Items list_items(const StepCall *calls, size_t count, PagedMemory *paged,
                        StepPosition *positions) {
    mark_trials(calls, count, paged, positions);
    Items items = {0};
    for (size_t i = 0; i < count; i++) {
        paged_memory_note_use(paged);
        if (!positions[i].is_trial) {
            VECTOR_PUSH(&items, item_of(&calls[i], &positions[i]));
        }
    }
    return items;
}

// Threads that run forward passes at the same time mix their steps, so those cannot be told.
static bool has_concurrent_threads(const Items *items) {
    Map seen = {0};
    const Item *last = NULL;
    bool returns = false;
    for (Item *item = items->items; item < items->items + items->count && !returns; item++) {
        if (item->position->pass != PASS_BACKWARD &&
            (last == NULL || last->thread != item->thread)) {
            returns = map_get(&seen, item->thread) != NULL;
            map_put(&seen, item->thread, item);
            last = item;
        }
    }
    map_free(&seen);
    return returns;
}

// Returns false if the calls have no backward pass.
static bool mark_passes(Items *items) {
    size_t first = 0;
    while (first < items->count && !is_surely_backward(&items->items[first])) {
        first++;
    }
    if (first == items->count) {
        return false;
    }
    if (items->items[first].thread != items->items[0].thread) {
        mark_passes_by_thread(items);
    } else {
        mark_passes_by_order(items, first);
    }
    return true;
}

void step_pattern_place(const StepCall *calls, size_t count, PagedMemory *paged,
                        StepPosition *positions) {
    Items items = list_items(calls, count, paged, positions);
    if (items.count == 0) {
        return;
    }
    bool lacks_start = calls[0].after_gap;
    bool trains = mark_passes(&items);
    if (has_concurrent_threads(&items)) {
        VECTOR_FREE(&items);
        return;
    }
    if (trains) {
        find_training_steps(&items);
        count_steps(&items, true, lacks_start);
    } else {
        size_t length = lacks_start ? 0 : length_of_inference_step(&items);
        for (size_t i = 0; length > 0 && i < items.count; i += length) {
            items.items[i].starts_step = true;
        }
        count_steps(&items, length > 0, lacks_start);
    }
    VECTOR_FREE(&items);
}
