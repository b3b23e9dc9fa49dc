#include "replay/reference/rnn.h"

#include "kernels/reference/rnn_cell_gradient.h"
#include "replay/reference/arguments.h"
#include "replay/reference/rnn_layout.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"

// All sequences here are in the order of steps.
typedef struct {
    RnnWeights weights;
    RefId x, first_hidden, hidden;
    RefId *cells; // the value of each step
    // Of the backward pass: the gradients of the two products, and of the hidden states.
    RefId input_gradients, recurrent_gradients, hidden_gradients;
    RefId dhx, dcx;
} Layer;

typedef struct {
    Rnn rnn;
    RefType stored, operand, sum;
    Layer *layers;
    RefId y; // of the last layer that was run, in the order of times
} Network;

static bool read_network(Builder *builder, Network *network) {
    if (!rnn_read(builder, &network->rnn)) {
        return false;
    }
    RefType type = builder_type(builder, network->rnn.data_type);
    bool converts =
        setting_integer(builder, "rnnDesc.mathMode", 0) == API_TENSOR_OP_MATH_ALLOW_CONVERSION;
    network->stored = type == REF_FLOAT && converts ? REF_HALF : type;
    network->operand = network->stored == REF_FLOAT ? REF_TF32 : network->stored;
    network->sum = builder_type(builder, setting_integer(builder, "rnnDesc.mathPrec", -1));
    network->layers = ARENA_NEW(&builder->scratch, Layer, (size_t)network->rnn.layers);
    return !builder->failed;
}

static RefId *new_ids(const Rnn *rnn, int64_t count) {
    return ARENA_NEW(&rnn->builder->scratch, RefId, (size_t)count);
}

// See kernels/reference/rnn_product.h.
static RefId multiply(const Network *network, RefId a, RefId b, RefId addend, int64_t addend_step) {
    Builder *builder = network->rnn.builder;
    RefShape shape = shape_of(builder, a);
    if (shape.dims[3] < shape_of(builder, b).dims[2]) {
        return builder_fail(builder, "its input does not have the size that the network needs");
    }
    shape.dims[3] = shape_of(builder, b).dims[3];
    return build_step(builder,
                      (RefValue){.operation = REF_RNN_PRODUCT,
                                 .shape = shape,
                                 .type = network->stored,
                                 .inputs = {a, b, addend},
                                 .integers = {network->operand, network->sum, addend_step}});
}

static RefId transposed(const Rnn *rnn, RefId matrix) {
    return matrix != 0 ? build_swap_axes(rnn->builder, matrix, 2, 3) : 0;
}

static RefId columns(const Rnn *rnn, RefId value, int64_t first, int64_t count) {
    return build_slice(rnn->builder, value, 3, first, count, 1);
}

static RefId all_steps(const Rnn *rnn, const RefId *steps) {
    return build_concat(rnn->builder, steps, (size_t)rnn->steps, 0);
}

static RefId join_directions(const Rnn *rnn, RefId steps) {
    Builder *builder = rnn->builder;
    return build_reshape(builder, build_swap_axes(builder, rnn_reorder(rnn, steps), 1, 2),
                         SHAPE(rnn->steps, 1, rnn->batch, rnn->directions * rnn->outputs));
}

static RefId split_directions(const Rnn *rnn, RefId times) {
    Builder *builder = rnn->builder;
    RefShape shape = SHAPE(rnn->steps, rnn->batch, rnn->directions, rnn->outputs);
    return rnn_reorder(rnn, build_swap_axes(builder, build_reshape(builder, times, shape), 1, 2));
}

static void run_layer(Network *network, int64_t number) {
    const Rnn *rnn = &network->rnn;
    Builder *builder = rnn->builder;
    Layer *layer = &network->layers[number];
    const RefId *weights = layer->weights.parts;
    bool is_lstm = rnn->cell == API_LSTM;
    layer->x = rnn_reorder(rnn, network->y);
    layer->first_hidden = rnn_state(rnn, "hx", number, rnn->outputs);
    layer->cells = new_ids(rnn, rnn->steps);
    RefId products =
        multiply(network, layer->x, transposed(rnn, weights[INPUT_MATRIX]), weights[INPUT_BIAS], 0);
    RefId recurrent = transposed(rnn, weights[RECURRENT_MATRIX]);
    RefId projection = transposed(rnn, weights[PROJECTION]);
    RefId *states = new_ids(rnn, rnn->steps);
    RefId hidden = layer->first_hidden;
    RefId cell = is_lstm ? rnn_state(rnn, "cx", number, rnn->units) : hidden;
    for (int64_t s = 0; s < rnn->steps; s++) {
        RefValue step = {
            .operation = REF_RNN_CELL,
            .shape = SHAPE(1, rnn->directions, rnn->batch, (is_lstm ? 2 : 1) * rnn->units),
            .type = network->stored,
            .inputs = {products, multiply(network, hidden, recurrent, weights[RECURRENT_BIAS], 0),
                       cell},
            .integers = {rnn->cell, s, rnn->units},
            .reals = {rnn->clip[0], rnn->clip[1]}};
        cell = layer->cells[s] = build_step(builder, step);
        hidden = states[s] = projection != 0 ? multiply(network, cell, projection, 0, 0) : cell;
    }
    layer->hidden = columns(rnn, all_steps(rnn, states), 0, rnn->outputs);
    network->y = join_directions(rnn, layer->hidden);
}

static void run_forward(Network *network, int64_t layers) {
    const Rnn *rnn = &network->rnn;
    RefId space = build_input(rnn->builder, rnn_weight_space(rnn, "weightSpace|w"));
    network->y = rnn_sequences(rnn, "x", rnn->inputs);
    for (int64_t number = 0; number < layers && !rnn->builder->failed; number++) {
        network->layers[number].weights = rnn_weights(rnn, space, number);
        run_layer(network, number);
    }
}

static bool has_dropout(const Rnn *rnn) {
    const Value *dropout = setting_at(rnn->builder, "rnnDesc.dropoutDesc.dropout");
    return rnn->layers > 1 && dropout != NULL && dropout->real != 0;
}

// What a hidden state can be, whatever the layer's input is.
static RefId any_hidden_state(const Rnn *rnn, int64_t layer) {
    Builder *builder = rnn->builder;
    if (rnn->cell == API_RNN_RELU || rnn->outputs != rnn->units) {
        return build_constant(builder, NAN);
    }
    RefId range = build_random(builder, -1.01, 1.01);
    if (rnn->cell != API_GRU) {
        return range;
    }
    RefId sizes = build_unary(builder, REF_ABS, rnn_state(rnn, "hx", layer, rnn->outputs));
    return build_binary(builder, REF_WIDEN, range, build_reduce(builder, REF_MAX, sizes, SHAPE(1)));
}

static RefId at_last_step(const Rnn *rnn, RefId steps) {
    return build_gather(rnn->builder, steps, 1, (const int[]){0}, &rnn->last_step, NAN);
}

void lower_rnn_forward(Builder *builder) {
    Network network;
    if (!read_network(builder, &network)) {
        return;
    }
    const Rnn *rnn = &network.rnn;
    bool trains = (builder->recipe->function->flags & FUNCTION_TRAINS) != 0 ||
                  setting_integer(builder, "fwdMode", 0) == API_FWD_MODE_TRAINING;
    int64_t known = trains && has_dropout(rnn) ? 1 : rnn->layers;
    run_forward(&network, known);
    RefId *hy = new_ids(rnn, rnn->layers);
    RefId *cy = new_ids(rnn, rnn->layers);
    for (int64_t number = 0; number < rnn->layers && !builder->failed; number++) {
        const Layer *layer = &network.layers[number];
        if (number >= known) {
            hy[number] =
                build_broadcast(builder, any_hidden_state(rnn, number), shape_of(builder, hy[0]));
            cy[number] = build_broadcast(builder, build_constant(builder, NAN),
                                         SHAPE(1, rnn->directions, rnn->batch, rnn->units));
            continue;
        }
        hy[number] = at_last_step(rnn, layer->hidden);
        if (rnn->cell == API_LSTM) {
            RefId cells = at_last_step(rnn, all_steps(rnn, layer->cells));
            cy[number] = columns(rnn, cells, rnn->units, rnn->units);
        }
    }
    if (known < rnn->layers) {
        builder_note_unchecked(builder, "the mask of the dropout between layers is not known, so "
                                        "only the first layer's final states are computed");
        network.y = build_broadcast(builder, any_hidden_state(rnn, rnn->layers - 1),
                                    shape_of(builder, network.y));
    }
    rnn_output_sequences(rnn, "y", network.y);
    rnn_output_states(rnn, "hy", hy);
    if (rnn->cell == API_LSTM) {
        rnn_output_states(rnn, "cy", cy);
    }
}

// The gradient of a final state, as one for each step.
static RefId from_final_state(const Rnn *rnn, const char *name, int64_t layer, int64_t width) {
    Builder *builder = rnn->builder;
    RefId is_last =
        build_binary(builder, REF_EQUAL, build_position(builder, 0, rnn->steps), rnn->last_step);
    return build_select(builder, is_last, rnn_state(rnn, name, layer, width),
                        build_constant(builder, 0));
}

static void collect_gradients(const Rnn *rnn, Layer *layer, RefId steps) {
    int64_t units = rnn->units;
    layer->recurrent_gradients = columns(rnn, steps, 0, rnn->gates * units);
    layer->input_gradients = layer->recurrent_gradients;
    if (rnn->cell == API_GRU) {
        const RefId parts[] = {columns(rnn, steps, 0, 2 * units),
                               columns(rnn, steps, 4 * units, units)};
        layer->input_gradients = build_concat(rnn->builder, parts, 2, 3);
    }
}

// Takes the gradient of the layer's output and gives that of its input, both in the order of times.
static RefId run_layer_backward(const Network *network, int64_t number, RefId dy) {
    const Rnn *rnn = &network->rnn;
    Builder *builder = rnn->builder;
    Layer *layer = &network->layers[number];
    const RefId *weights = layer->weights.parts;
    RefId outside = build_binary(builder, REF_ADD, split_directions(rnn, dy),
                                 from_final_state(rnn, "dhy", number, rnn->outputs));
    RefId dcy = rnn->cell == API_LSTM ? from_final_state(rnn, "dcy", number, rnn->units) : 0;
    RefId *steps = new_ids(rnn, rnn->steps);
    RefId *dh = new_ids(rnn, rnn->steps);
    RefId later = 0;
    for (int64_t s = rnn->steps - 1; s >= 0 && !builder->failed; s--) {
        dh[s] = later != 0 ? multiply(network, later, weights[RECURRENT_MATRIX], outside, s)
                           : build_slice(builder, outside, 0, s, 1, 1);
        RefValue step = builder->steps.items[layer->cells[s]];
        step.operation = REF_RNN_CELL_GRADIENT;
        step.shape.dims[3] = (rnn->gates > 1 ? 5 : 1) * rnn->units;
        step.inputs[REF_CELL_HIDDEN_GRADIENT] =
            weights[PROJECTION] != 0 ? multiply(network, dh[s], weights[PROJECTION], 0, 0) : dh[s];
        step.inputs[REF_CELL_LATER_STEP] = later;
        step.inputs[REF_CELL_STATE_GRADIENTS] = dcy;
        later = steps[s] = build_step(builder, step);
    }
    layer->dcx = rnn->gates > 1 ? columns(rnn, later, rnn->gates * rnn->units, rnn->units) : 0;
    layer->dhx = multiply(network, later, weights[RECURRENT_MATRIX],
                          rnn->cell == API_GRU ? layer->dcx : 0, 0);
    layer->hidden_gradients = all_steps(rnn, dh);
    collect_gradients(rnn, layer, all_steps(rnn, steps));
    RefId dx =
        rnn_reorder(rnn, multiply(network, layer->input_gradients, weights[INPUT_MATRIX], 0, 0));
    RefShape shape = shape_of(builder, dx);
    shape.dims[1] = 1;
    return build_rounded(builder, build_reduce(builder, REF_ADD, dx, shape), network->stored);
}

// Runs both passes, and gives dx.
static RefId run_backward(Builder *builder, Network *network) {
    if (!read_network(builder, network)) {
        return 0;
    }
    const Rnn *rnn = &network->rnn;
    if (has_dropout(rnn)) {
        return builder_fail(builder,
                            "all of its results depend on the unknown mask of its dropout");
    }
    if (argument_buffer(builder, "x") == NO_INDEX || argument_buffer(builder, "dy") == NO_INDEX) {
        return builder_fail(builder, "its result depends on the inputs of earlier calls");
    }
    run_forward(network, rnn->layers);
    int64_t width = rnn->directions * rnn->outputs;
    RefId agreement = build_agreement(builder, split_directions(rnn, network->y),
                                      split_directions(rnn, rnn_sequences(rnn, "y", width)));
    RefId dy = build_binary(builder, REF_ADD, rnn_sequences(rnn, "dy", width),
                            build_reduce(builder, REF_ADD, agreement, SHAPE(1, 1, rnn->batch, 1)));
    for (int64_t number = rnn->layers - 1; number >= 0 && !builder->failed; number--) {
        dy = run_layer_backward(network, number, dy);
    }
    return builder->failed ? 0 : dy;
}

// Where the first cell state was clipped, cuDNN may pass its gradient on or not.
static RefId through_first_clip(const Rnn *rnn, RefId dcx, int64_t layer) {
    Builder *builder = rnn->builder;
    if (rnn->cell != API_LSTM || (isinf(rnn->clip[0]) && isinf(rnn->clip[1]))) {
        return dcx;
    }
    RefId cx = rnn_state(rnn, "cx", layer, rnn->units);
    RefId clipped = build_curve(builder, REF_CLAMP, cx, rnn->clip[0], rnn->clip[1], 0);
    RefId is_kept = build_binary(builder, REF_EQUAL, cx, clipped);
    return build_either(builder, build_select(builder, is_kept, dcx, build_constant(builder, 0)),
                        dcx);
}

void lower_rnn_backward_data(Builder *builder) {
    Network network;
    RefId dx = run_backward(builder, &network);
    if (dx == 0) {
        return;
    }
    const Rnn *rnn = &network.rnn;
    RefId *dhx = new_ids(rnn, rnn->layers);
    RefId *dcx = new_ids(rnn, rnn->layers);
    for (int64_t number = 0; number < rnn->layers; number++) {
        dhx[number] = network.layers[number].dhx;
        dcx[number] = through_first_clip(rnn, network.layers[number].dcx, number);
    }
    rnn_output_sequences(rnn, "dx", dx);
    rnn_output_states(rnn, "dhx", dhx);
    if (rnn->cell == API_LSTM) {
        rnn_output_states(rnn, "dcx", dcx);
    }
}

// From (S, D, B, N) to (1, D, S * B, N).
static RefId as_rows(const Rnn *rnn, RefId steps) {
    Builder *builder = rnn->builder;
    RefShape shape = shape_of(builder, steps);
    return build_reshape(builder, build_swap_axes(builder, steps, 0, 1),
                         SHAPE(1, rnn->directions, rnn->steps * rnn->batch, shape.dims[3]));
}

// The sum over all steps and sequences of the outer products.
static RefId sum_outer_products(const Network *network, RefId left, RefId right) {
    const Rnn *rnn = &network->rnn;
    return multiply(network, transposed(rnn, as_rows(rnn, left)), as_rows(rnn, right), 0, 0);
}

static RnnWeights weight_gradients(const Network *network, const Layer *layer) {
    const Rnn *rnn = &network->rnn;
    Builder *builder = rnn->builder;
    const RefId states[] = {layer->first_hidden, layer->hidden};
    RefId before = build_slice(builder, build_concat(builder, states, 2, 0), 0, 0, rnn->steps, 1);
    RefId ones = build_broadcast(builder, build_constant(builder, 1),
                                 SHAPE(rnn->steps, rnn->directions, rnn->batch, 1));
    RefId unprojected = columns(rnn, all_steps(rnn, layer->cells), 0, rnn->units);
    return (RnnWeights){{
        [INPUT_MATRIX] = sum_outer_products(network, layer->input_gradients, layer->x),
        [RECURRENT_MATRIX] = sum_outer_products(network, layer->recurrent_gradients, before),
        [PROJECTION] = sum_outer_products(network, layer->hidden_gradients, unprojected),
        [INPUT_BIAS] = sum_outer_products(network, ones, layer->input_gradients),
        [RECURRENT_BIAS] = sum_outer_products(network, ones, layer->recurrent_gradients),
    }};
}

void lower_rnn_backward_weights(Builder *builder) {
    Network network;
    if (run_backward(builder, &network) == 0) {
        return;
    }
    const Rnn *rnn = &network.rnn;
    RnnWeights *layers = ARENA_NEW(&builder->scratch, RnnWeights, (size_t)rnn->layers);
    for (int64_t number = 0; number < rnn->layers; number++) {
        layers[number] = weight_gradients(&network, &network.layers[number]);
    }
    RefTensor space = rnn_weight_space(rnn, "dweightSpace|dw");
    RefId dw = rnn_join_weights(rnn, layers);
    if (setting_integer(builder, "addGrad", API_WGRAD_MODE_ADD) == API_WGRAD_MODE_ADD) {
        // cuDNN may add each time step, or each vector, to the buffer separately.
        RefId earlier = build_input(builder, space);
        double roundings = 2 * sqrt((double)(rnn->steps * rnn->batch));
        RefId size = build_binary(builder, REF_ADD, build_unary(builder, REF_ABS, earlier),
                                  build_unary(builder, REF_ABS, dw));
        dw = build_binary(builder, REF_WIDEN, build_binary(builder, REF_ADD, dw, earlier),
                          build_scaled(builder, size, roundings * ref_format(space.type).epsilon));
    }
    build_output(builder, space, dw);
}

void rnn_release_cell_state(Recipe *recipe) {
    const Builder builder = {.recipe = recipe};
    if (recipe->function->reissue != REISSUE_ARGUMENTS ||
        setting_integer(&builder, "rnnDesc.cellMode", API_LSTM) == API_LSTM) {
        return;
    }
    int buffer = argument_buffer(&builder, "cy|dcx");
    if (buffer != NO_INDEX) {
        recipe->buffers[buffer].role = ROLE_WORKSPACE;
    }
}
