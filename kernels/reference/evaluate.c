#include "kernels/reference/evaluate.h"

#include <stdlib.h>

#include "kernels/reference/demand.h"

typedef struct {
    const RefProgram *program;
    const RefRun *run;
    RefSlot *slots;
    RefNumber *free; // the scratch memory that no kept value uses
    double room;     // its size in bytes
} Evaluator;

// What is done with the parts of a value: they are compared with an output if there is a `result`,
// or else stored in an output, or else kept.
typedef struct {
    RefId value;
    const RefOutput *output;
    RefComparison *result;
    RefView destination;
} Goal;

RefView ref_view_of_tensor(const RefProgram *program, int index, char *const *buffers,
                           char *const *before) {
    const RefTensor *tensor = &program->tensors[index];
    RefView view = {.start = buffers[tensor->buffer],
                    .type = tensor->type,
                    .shape = tensor->shape,
                    .lanes = tensor->lanes,
                    .lane_axis = tensor->lane_axis,
                    .capacity = tensor->capacity,
                    .ragged_unit = tensor->ragged_unit};
    for (int d = 0; d < REF_RANK; d++) {
        view.strides[d] = tensor->shape.dims[d] > 1 ? tensor->strides[d] : 0;
    }
    if (tensor->ragged_unit > 0) {
        const RefTensor *offsets = &program->tensors[tensor->ragged_offsets];
        view.strides[0] = 0;
        view.ragged_offsets = before[offsets->buffer];
        view.ragged_type = offsets->type;
        view.ragged_stride = offsets->strides[0];
    }
    return view;
}

RefView ref_view_of_box(const RefShape *shape, const RefBox *box, RefNumber *numbers) {
    RefView view = {.start = (char *)numbers, .type = REF_EXACT, .shape = *shape};
    int64_t stride = 1;
    for (int d = REF_RANK - 1; d >= 0; d--) {
        view.strides[d] = shape->dims[d] > 1 ? stride : 0;
        view.origin -= box->first[d] * view.strides[d];
        stride *= box->size[d];
    }
    return view;
}

static bool start_evaluator(Evaluator *evaluator, const RefProgram *program, const RefRun *run) {
    size_t reserved = run->processor->reserved_bytes;
    if (run->scratch_bytes < reserved) {
        return false;
    }
    RefSlot *slots = calloc((size_t)program->value_count, sizeof *slots);
    *evaluator = (Evaluator){program, run, slots, (RefNumber *)run->scratch + reserved / 16,
                             (double)(run->scratch_bytes - reserved)};
    for (RefId id = 0; slots != NULL && id < program->value_count; id++) {
        const RefValue *value = &program->values[id];
        slots[id].is_ready = value->operation <= REF_CONSTANT;
        slots[id].view =
            value->operation == REF_BUFFER
                ? ref_view_of_tensor(program, (int)value->integers[0], run->before, run->before)
                : (RefView){.shape = value->shape, .constant = {value->reals[0], value->reals[1]}};
    }
    return slots != NULL;
}

// `box` may be larger than the value along axes where the value is broadcast.
static RefCost demand_box(Evaluator *evaluator, RefId id, RefBox box) {
    for (int d = 0; d < REF_RANK; d++) {
        if (evaluator->program->values[id].shape.dims[d] == 1) {
            box.first[d] = 0;
            box.size[d] = 1;
        }
    }
    ref_demand_clear(evaluator->program, evaluator->slots, 0);
    ref_demand_add(&evaluator->slots[id], &box);
    return ref_demand_spread(evaluator->program, evaluator->slots, id);
}

static RefCost demand_outputs(Evaluator *evaluator) {
    const RefProgram *program = evaluator->program;
    ref_demand_clear(program, evaluator->slots, 0);
    for (int i = 0; i < program->output_count; i++) {
        RefId id = program->outputs[i].value;
        RefBox whole = ref_whole(&program->values[id].shape);
        ref_demand_add(&evaluator->slots[id], &whole);
    }
    return ref_demand_spread(program, evaluator->slots, program->value_count - 1);
}

static int compute_needed(Evaluator *evaluator, RefId first) {
    const RefProgram *program = evaluator->program;
    RefNumber *next = evaluator->free;
    int status = REF_DONE;
    for (RefId id = first; id < program->value_count && status == REF_DONE; id++) {
        RefSlot *slot = &evaluator->slots[id];
        if (slot->is_needed) {
            RefStep step;
            ref_step_of(program, evaluator->slots, id, &step);
            status = evaluator->run->processor->compute(evaluator->run, &step, next);
            slot->view = ref_view_of_box(&step.value.shape, &slot->box, next);
            next += ref_volume(&slot->box);
        }
    }
    return status;
}

static int deliver(Evaluator *evaluator, const Goal *goal, const RefBox *box) {
    const RefRun *run = evaluator->run;
    RefTarget target = {*box, evaluator->slots[goal->value].view, goal->destination,
                        goal->output != NULL ? goal->output->fallback : 0,
                        goal->output != NULL && goal->output->may_drop};
    return goal->result != NULL ? run->processor->compare(run, &target, goal->result)
                                : run->processor->store(run, &target);
}

static RefBox first_half(RefBox box, int axis) {
    box.size[axis] = (box.size[axis] + 1) / 2;
    return box;
}

// The axis along which halving the box saves most memory and repeats least work, or -1 if the box
// is a single element.
static int best_axis(Evaluator *evaluator, RefId id, const RefBox *box) {
    int best = -1;
    double least = INFINITY;
    for (int d = 0; d < REF_RANK; d++) {
        if (box->size[d] > 1) {
            RefBox half = first_half(*box, d);
            RefCost cost = demand_box(evaluator, id, half);
            double share = (double)half.size[d] / (double)box->size[d];
            double score = cost.bytes * cost.terms / (share * share);
            // An earlier axis wins a near tie, so that the rows of a box stay long.
            if (score < 0.95 * least) {
                least = score;
                best = d;
            }
        }
    }
    return best;
}

// The work of evaluate_box. Parts of a box repeat what they share, such as loading paged keys.
static double terms_in_parts(Evaluator *evaluator, RefId id, const RefBox *box) {
    RefCost cost = demand_box(evaluator, id, *box);
    int axis = cost.bytes > evaluator->room ? best_axis(evaluator, id, box) : -1;
    if (axis < 0) {
        return cost.terms;
    }
    RefBox half = first_half(*box, axis);
    return terms_in_parts(evaluator, id, &half) * (double)box->size[axis] / (double)half.size[axis];
}

static int evaluate_box(Evaluator *evaluator, const Goal *goal, const RefBox *box) {
    RefCost cost = demand_box(evaluator, goal->value, *box);
    if (cost.bytes <= evaluator->room) {
        int status = compute_needed(evaluator, cost.first);
        return status == REF_DONE ? deliver(evaluator, goal, box) : status;
    }
    int axis = best_axis(evaluator, goal->value, box);
    if (axis < 0) {
        return REF_OUT_OF_MEMORY;
    }
    RefBox half = first_half(*box, axis);
    int status = evaluate_box(evaluator, goal, &half);
    half.first[axis] += half.size[axis];
    half.size[axis] = box->size[axis] - half.size[axis];
    return status == REF_DONE ? evaluate_box(evaluator, goal, &half) : status;
}

static int keep_value(Evaluator *evaluator, RefId id) {
    const RefShape *shape = &evaluator->program->values[id].shape;
    RefBox whole = ref_whole(shape);
    Goal goal = {.value = id, .destination = ref_view_of_box(shape, &whole, evaluator->free)};
    evaluator->free += ref_volume(&whole);
    evaluator->room -= (double)ref_volume(&whole) * sizeof(RefNumber);
    int status = evaluate_box(evaluator, &goal, &whole);
    evaluator->slots[id].view = goal.destination;
    evaluator->slots[id].is_ready = true;
    return status;
}

// A value that is much smaller than its input, such as a mean, is computed once and kept. Otherwise
// every box that uses it would need all of that input.
static int keep_small_values(Evaluator *evaluator, double most_terms) {
    const RefProgram *program = evaluator->program;
    double spare = evaluator->room / 2;
    int status = REF_DONE;
    for (RefId id = 1; id < program->value_count && status == REF_DONE; id++) {
        RefBox whole = ref_whole(&program->values[id].shape);
        RefBox input = ref_whole(&program->values[program->values[id].inputs[0]].shape);
        double bytes = (double)ref_volume(&whole) * sizeof(RefNumber);
        if (bytes > spare / 2 || ref_volume(&whole) > ref_volume(&input) / 2) {
            continue;
        }
        demand_outputs(evaluator);
        if (evaluator->slots[id].is_needed && terms_in_parts(evaluator, id, &whole) <= most_terms) {
            spare -= bytes;
            status = keep_value(evaluator, id);
        }
    }
    return status;
}

// The index of the element that lies at this offset, or of one near it.
static void index_at_offset(const RefView *view, int64_t offset, int64_t index[REF_RANK]) {
    for (int d = 0; d < REF_RANK; d++) {
        int64_t rest = offset;
        int64_t outer = INT64_MAX;
        for (int other = 0; other < REF_RANK; other++) {
            outer = view->strides[other] > view->strides[d] ? ref_min(outer, view->strides[other])
                                                            : outer;
        }
        rest %= outer;
        index[d] =
            view->strides[d] > 0 ? ref_min(rest / view->strides[d], view->shape.dims[d] - 1) : 0;
    }
}

enum { MOST_TILES = 64 };

typedef struct {
    RefBox tile, grid; // the first tile, and the number of tiles along each axis
    int64_t chosen[MOST_TILES];
    int count;
} Tiling;

static void choose_tile_at(Tiling *tiling, const int64_t index[REF_RANK]) {
    int64_t number = 0;
    for (int d = 0; d < REF_RANK; d++) {
        number = number * tiling->grid.size[d] + index[d] / tiling->tile.size[d];
    }
    for (int i = 0; i < tiling->count; i++) {
        if (tiling->chosen[i] == number) {
            return;
        }
    }
    if (tiling->count < MOST_TILES) {
        tiling->chosen[tiling->count++] = number;
    }
}

// Chooses the first and the last tile, those where offsets outgrow 31 and 32 bits, one at each end
// of each axis, and then tiles at random.
static void choose_tiles(Tiling *tiling, const RefView *tensor) {
    RefBox whole = ref_whole(&tensor->shape);
    int64_t index[REF_RANK];
    choose_tile_at(tiling, whole.first);
    ref_index_in(&whole, ref_volume(&whole) - 1, index);
    choose_tile_at(tiling, index);
    int64_t last = 0;
    for (int d = 0; d < REF_RANK; d++) {
        last += index[d] * tensor->strides[d];
    }
    for (int64_t offset = (int64_t)1 << 32; offset >= (int64_t)1 << 28; offset /= 2) {
        if (offset <= last) {
            index_at_offset(tensor, offset, index);
            choose_tile_at(tiling, index);
        }
    }
    for (int n = 0; n < 4 * MOST_TILES; n++) {
        ref_index_in(&whole, (int64_t)(mix_64_bits((uint64_t)n + 1) >> 1) % ref_volume(&whole),
                     index);
        if (n < 2 * tensor->shape.rank) {
            index[n / 2] = n % 2 == 0 ? 0 : whole.size[n / 2] - 1;
        }
        choose_tile_at(tiling, index);
    }
}

static int evaluate_tiles(Evaluator *evaluator, const Goal *goal, double most_terms) {
    enum { FEWEST_TILES = 7 };
    RefBox whole = ref_whole(&goal->destination.shape);
    Tiling tiling = {.tile = whole, .grid = whole};
    double terms = terms_in_parts(evaluator, goal->value, &whole);
    while (terms > most_terms / MOST_TILES) {
        int axis = best_axis(evaluator, goal->value, &tiling.tile);
        RefBox half = axis >= 0 ? first_half(tiling.tile, axis) : tiling.tile;
        double fewer = terms_in_parts(evaluator, goal->value, &half);
        if (fewer > 0.95 * terms) {
            break;
        }
        tiling.tile = half;
        terms = fewer;
    }
    for (int d = 0; d < REF_RANK; d++) {
        tiling.grid.size[d] = (whole.size[d] - 1) / tiling.tile.size[d] + 1;
    }
    choose_tiles(&tiling, &goal->destination);
    // An output of which even one tile is far too much work is left unvisited.
    double affordable = fmax(most_terms / terms, fmin(FEWEST_TILES, 8 * most_terms / terms));
    int status = REF_DONE;
    for (int i = 0; i < tiling.count && i + 1 <= affordable && status == REF_DONE; i++) {
        int64_t place[REF_RANK];
        RefBox box = whole;
        ref_index_in(&tiling.grid, tiling.chosen[i], place);
        for (int d = 0; d < REF_RANK; d++) {
            ref_narrow(&box, d, place[d] * tiling.tile.size[d],
                       (place[d] + 1) * tiling.tile.size[d] - 1);
        }
        status = evaluate_box(evaluator, goal, &box);
    }
    return status;
}

static double terms_of_output(Evaluator *evaluator, const RefOutput *output) {
    RefBox whole = ref_whole(&evaluator->program->tensors[output->tensor].shape);
    return terms_in_parts(evaluator, output->value, &whole);
}

static int evaluate_outputs(Evaluator *evaluator, RefComparison *results, double most_terms) {
    const RefProgram *program = evaluator->program;
    RefCost cost = demand_outputs(evaluator);
    // If everything fits at once, no value is computed twice.
    bool at_once = cost.bytes <= evaluator->room && cost.terms <= most_terms;
    int status = at_once ? compute_needed(evaluator, cost.first)
                         : keep_small_values(evaluator, most_terms / 4);
    double terms = 0;
    for (int i = 0; i < program->output_count && !at_once; i++) {
        terms += terms_of_output(evaluator, &program->outputs[i]);
    }
    for (int i = 0; i < program->output_count && status == REF_DONE; i++) {
        const RefOutput *output = &program->outputs[i];
        const RefRun *run = evaluator->run;
        Goal goal = {output->value, output, results != NULL ? &results[i] : NULL,
                     ref_view_of_tensor(program, output->tensor, run->after, run->before)};
        RefBox whole = ref_whole(&goal.destination.shape);
        double share = most_terms / program->output_count;
        if (at_once) {
            status = deliver(evaluator, &goal, &whole);
        } else if (terms > most_terms && terms_of_output(evaluator, output) > share) {
            status = evaluate_tiles(evaluator, &goal, share);
        } else {
            status = evaluate_box(evaluator, &goal, &whole);
        }
    }
    return status;
}

static int evaluate_program(const RefProgram *program, const RefRun *run, RefComparison *results,
                            double most_terms) {
    Evaluator evaluator;
    if (!start_evaluator(&evaluator, program, run)) {
        return REF_OUT_OF_MEMORY;
    }
    int status = evaluate_outputs(&evaluator, results, most_terms);
    free(evaluator.slots);
    return status;
}

int ref_compare(const RefProgram *program, const RefRun *run, RefComparison *results) {
    for (int i = 0; i < program->output_count; i++) {
        RefBox whole = ref_whole(&program->tensors[program->outputs[i].tensor].shape);
        results[i] = (RefComparison){.elements = ref_volume(&whole)};
    }
    return evaluate_program(program, run, results,
                            run->seconds > 0 ? run->seconds * run->processor->terms_a_second
                                             : INFINITY);
}

int ref_store(const RefProgram *program, const RefRun *run) {
    return evaluate_program(program, run, NULL, INFINITY);
}
