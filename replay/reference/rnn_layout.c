#include "replay/reference/rnn_layout.h"

#include "replay/reference/arguments.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"

enum { LARGEST_SIZE = 1 << 20 };

static const char *input_path(Builder *builder, const char *field) {
    const char *descriptor = setting_at(builder, "xDesc") != NULL ? "xDesc" : "dxDesc";
    return arena_printf(&builder->scratch, "%s.%s", descriptor, field);
}

// The oldest functions describe each time step, and the replay gives all steps one batch size.
static void read_step_descriptors(Rnn *rnn) {
    Builder *builder = rnn->builder;
    rnn->steps = setting_integer(builder, "seqLength", 0);
    rnn->batch = setting_item(builder, input_path(builder, "dimA"), 0);
    rnn->inputs = setting_item(builder, input_path(builder, "dimA"), 1);
    rnn->layout = API_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED;
    if (rnn->batch > 0 && rnn->batch <= LARGEST_SIZE) {
        int32_t *lengths = ARENA_NEW(&builder->scratch, int32_t, (size_t)rnn->batch);
        for (int64_t b = 0; b < rnn->batch; b++) {
            lengths[b] = (int32_t)rnn->steps;
        }
        rnn->lengths = lengths;
    }
}

static void read_sequences(Rnn *rnn) {
    Builder *builder = rnn->builder;
    const Value *lengths = setting_at(builder, input_path(builder, "seqLengthArray"));
    rnn->data_type = setting_integer(builder, input_path(builder, "dataType"), -1);
    if (lengths == NULL) {
        read_step_descriptors(rnn);
        return;
    }
    rnn->steps = setting_integer(builder, input_path(builder, "maxSeqLength"), 0);
    rnn->batch = setting_integer(builder, input_path(builder, "batchSize"), 0);
    rnn->inputs = setting_integer(builder, input_path(builder, "vectorSize"), 0);
    rnn->layout = setting_integer(builder, input_path(builder, "layout"), 0);
    rnn->lengths = lengths->integer == rnn->batch ? lengths->ints : NULL;
}

static bool is_packed(const Rnn *rnn) {
    return rnn->layout == API_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
}

static bool has_valid_sizes(const Rnn *rnn) {
    const int64_t sizes[] = {rnn->inputs, rnn->units, rnn->outputs, rnn->steps, rnn->batch};
    bool valid = rnn->lengths != NULL && rnn->cell >= API_RNN_RELU && rnn->cell <= API_GRU &&
                 rnn->layers > 0 && rnn->layers <= MOST_REFERENCE_VALUES &&
                 (rnn->outputs == rnn->units || rnn->cell == API_LSTM);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        valid &= sizes[i] > 0 && sizes[i] <= LARGEST_SIZE;
    }
    for (int64_t b = 0; valid && b < rnn->batch; b++) {
        valid = rnn->lengths[b] >= 0 &&
                rnn->lengths[b] <= (b > 0 && is_packed(rnn) ? rnn->lengths[b - 1] : rnn->steps);
    }
    return valid;
}

static void order_steps(Rnn *rnn) {
    Builder *builder = rnn->builder;
    RefId lengths = build_list(builder, rnn->lengths, rnn->batch, 2);
    RefId step = build_position(builder, 0, rnn->steps);
    rnn->last_step = build_binary(builder, REF_SUB, lengths, build_constant(builder, 1));
    RefId time = build_select(builder, build_position(builder, 1, rnn->directions),
                              build_binary(builder, REF_SUB, rnn->last_step, step), step);
    rnn->order = build_select(builder, build_binary(builder, REF_LESS, step, lengths), time,
                              build_constant(builder, -1));
}

bool rnn_read(Builder *builder, Rnn *rnn) {
    int64_t bias = setting_integer(builder, "rnnDesc.biasMode", API_RNN_DOUBLE_BIAS);
    *rnn = (Rnn){
        .builder = builder,
        .cell = setting_integer(builder, "rnnDesc.cellMode", -1),
        .layers = setting_integer(builder, "rnnDesc.numLayers", 0),
        .directions = setting_integer(builder, "rnnDesc.bidirectional", 0) != 0 ? 2 : 1,
        .units = setting_integer(builder, "rnnDesc.hiddenSize", 0),
        .skips_input = setting_integer(builder, "rnnDesc.inputMode", 0) == API_SKIP_INPUT,
        .has_input_bias = bias == API_RNN_DOUBLE_BIAS || bias == API_RNN_SINGLE_INP_BIAS,
        .has_recurrent_bias = bias == API_RNN_DOUBLE_BIAS || bias == API_RNN_SINGLE_REC_BIAS,
        .clip = {-INFINITY, INFINITY},
    };
    rnn->gates = rnn->cell == API_LSTM ? 4 : rnn->cell == API_GRU ? 3 : 1;
    rnn->outputs = setting_integer(builder, "rnnDesc.projSize", rnn->units);
    if (setting_integer(builder, "rnnDesc.clipMode", 0) == API_RNN_CLIP_MINMAX) {
        rnn->clip[0] = setting_real(builder, "rnnDesc.lclip");
        rnn->clip[1] = setting_real(builder, "rnnDesc.rclip");
    }
    read_sequences(rnn);
    if (!has_valid_sizes(rnn)) {
        return builder_fail(builder,
                            "the sizes of its network are not valid, or one is above 2^20");
    }
    if (rnn->skips_input && rnn->has_input_bias) {
        return builder_fail(builder, "cuDNN does not say whether a skipped input gets its bias");
    }
    builder->compute_type = REF_EXACT;
    order_steps(rnn);
    return !builder->failed;
}

static int64_t packed_rows(const Rnn *rnn) {
    int64_t rows = 0;
    for (int64_t b = 0; b < rnn->batch; b++) {
        rows += rnn->lengths[b];
    }
    return rows;
}

// Packed sequences of one length lie as unpacked ones do.
static bool is_ragged(const Rnn *rnn) {
    return is_packed(rnn) && packed_rows(rnn) < rnn->steps * rnn->batch;
}

static RefTensor sequence_tensor(const Rnn *rnn, const char *name, int64_t width) {
    int64_t dims[] = {rnn->steps, 1, rnn->batch, width};
    int64_t strides[] = {rnn->batch * width, 0, width, 1};
    if (is_ragged(rnn)) {
        dims[0] = packed_rows(rnn);
        dims[2] = 1;
        strides[0] = width;
    } else if (rnn->layout == API_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED) {
        strides[0] = width;
        strides[2] = rnn->steps * width;
    }
    Tensor tensor = {api_data_type(rnn->data_type), {dims, 4}, {strides, 4}};
    return builder_tensor(rnn->builder, argument_buffer(rnn->builder, name), &tensor);
}

// Gives the first packed row of each time, and sets the time of each row.
static RefId first_rows(const Rnn *rnn, RefId *times) {
    Builder *builder = rnn->builder;
    int64_t rows = packed_rows(rnn);
    if (rows > LARGEST_SIZE) {
        return builder_fail(builder, "its packed sequences have more than 2^20 vectors");
    }
    int32_t *first = ARENA_NEW(&builder->scratch, int32_t, (size_t)rnn->steps);
    int32_t *time = ARENA_NEW(&builder->scratch, int32_t, (size_t)rows);
    for (int32_t t = 0, row = 0; t < rnn->steps; t++) {
        first[t] = row;
        for (int64_t b = 0; b < rnn->batch && t < rnn->lengths[b]; b++) {
            time[row++] = t;
        }
    }
    if (times != NULL) {
        *times = build_list(builder, time, rows, 0);
    }
    return build_list(builder, first, rnn->steps, 0);
}

RefId rnn_sequences(const Rnn *rnn, const char *name, int64_t width) {
    Builder *builder = rnn->builder;
    RefId value = build_input(builder, sequence_tensor(rnn, name, width));
    if (!is_ragged(rnn)) {
        return value;
    }
    RefId row = build_binary(builder, REF_ADD, first_rows(rnn, NULL),
                             build_position(builder, 2, rnn->batch));
    return build_gather(builder, value, 1, (const int[]){0}, &row, 0);
}

void rnn_output_sequences(const Rnn *rnn, const char *name, RefId value) {
    Builder *builder = rnn->builder;
    RefTensor tensor = sequence_tensor(rnn, name, shape_of(builder, value).dims[3]);
    if (is_ragged(rnn)) {
        RefId places[2] = {0};
        RefId first = first_rows(rnn, &places[0]);
        places[1] = build_binary(builder, REF_SUB, build_position(builder, 0, packed_rows(rnn)),
                                 build_gather(builder, first, 1, (const int[]){0}, places, 0));
        value = build_gather(builder, value, 2, (const int[]){0, 2}, places, NAN);
    } else {
        RefId is_inside = build_binary(builder, REF_AT_MOST, build_position(builder, 0, rnn->steps),
                                       rnn->last_step);
        value = build_select(builder, is_inside, value, build_constant(builder, NAN));
    }
    build_output(builder, tensor, value);
}

RefId rnn_reorder(const Rnn *rnn, RefId value) {
    return build_gather(rnn->builder, value, 1, (const int[]){0}, &rnn->order, 0);
}

static bool has_state(const Rnn *rnn, const char *name) {
    int buffer = argument_buffer(rnn->builder, name);
    return buffer != NO_INDEX && rnn->builder->recipe->buffers[buffer].bytes > 0;
}

static RefTensor state_tensor(const Rnn *rnn, const char *name, int64_t width) {
    RefTensor tensor = argument_tensor(rnn->builder, name);
    if (!shapes_equal(tensor.shape, SHAPE(rnn->layers * rnn->directions, rnn->batch, width))) {
        builder_fail(rnn->builder, "its %s does not have the shape that the network needs", name);
    }
    return tensor;
}

RefId rnn_state(const Rnn *rnn, const char *name, int64_t layer, int64_t width) {
    Builder *builder = rnn->builder;
    RefShape shape = SHAPE(1, rnn->directions, rnn->batch, width);
    if (!has_state(rnn, name)) {
        return build_broadcast(builder, build_constant(builder, 0), shape);
    }
    RefId all = build_input(builder, state_tensor(rnn, name, width));
    return build_reshape(
        builder, build_slice(builder, all, 0, layer * rnn->directions, rnn->directions, 1), shape);
}

void rnn_output_states(const Rnn *rnn, const char *name, const RefId *layers) {
    Builder *builder = rnn->builder;
    if (!has_state(rnn, name)) {
        return;
    }
    RefId all = build_concat(builder, layers, (size_t)rnn->layers, 0);
    RefId is_empty = build_binary(builder, REF_LESS, rnn->last_step, build_constant(builder, 0));
    all = build_select(builder, is_empty, build_constant(builder, NAN), all);
    RefTensor tensor = state_tensor(rnn, name, shape_of(builder, all).dims[3]);
    build_output(builder, tensor, build_reshape(builder, all, tensor.shape));
}

// A parameter that the network lacks has no rows.
static RefShape parameter_shape(const Rnn *rnn, int64_t layer, int part) {
    int64_t rows = rnn->gates * rnn->units;
    const int64_t sizes[RNN_PARAMETERS][2] = {
        {layer == 0 && rnn->skips_input ? 0 : rows,
         layer == 0 ? rnn->inputs : rnn->directions * rnn->outputs},
        {rows, rnn->outputs},
        {rnn->outputs != rnn->units ? rnn->outputs : 0, rnn->units},
        {rnn->has_input_bias, rows},
        {rnn->has_recurrent_bias, rows},
    };
    return SHAPE(1, rnn->directions, sizes[part][0], sizes[part][1]);
}

// The elements of some parameters, in one direction of a layer.
static int64_t size_of_parts(const Rnn *rnn, int64_t layer, int first, int end) {
    int64_t size = 0;
    for (int part = first; part < end; part++) {
        size += shape_elements(parameter_shape(rnn, layer, part)) / rnn->directions;
    }
    return size;
}

// The space holds the matrices of each layer and direction, and then the biases in the same order.
static const int sections[] = {INPUT_MATRIX, INPUT_BIAS, RNN_PARAMETERS};

static int64_t section_start(const Rnn *rnn, int section, int64_t layer) {
    int64_t first = size_of_parts(rnn, 0, sections[section], sections[section + 1]);
    int64_t later = size_of_parts(rnn, 1, sections[section], sections[section + 1]);
    return (section > 0 ? section_start(rnn, 0, rnn->layers) : 0) +
           (layer > 0 ? rnn->directions * (first + (layer - 1) * later) : 0);
}

RefTensor rnn_weight_space(const Rnn *rnn, const char *names) {
    const int64_t size = section_start(rnn, 1, rnn->layers);
    Tensor tensor = {api_data_type(rnn->data_type), {&size, 1}, {(const int64_t[]){1}, 1}};
    return builder_tensor(rnn->builder, argument_buffer(rnn->builder, names), &tensor);
}

// A skipped input goes to each gate unchanged.
static RefId identity_for_each_gate(const Rnn *rnn) {
    Builder *builder = rnn->builder;
    RefId unit = build_binary(builder, REF_MOD, build_position(builder, 2, rnn->gates * rnn->units),
                              build_constant(builder, (double)rnn->units));
    return build_broadcast(
        builder, build_binary(builder, REF_EQUAL, unit, build_position(builder, 3, rnn->units)),
        SHAPE(1, rnn->directions, rnn->gates * rnn->units, rnn->units));
}

RnnWeights rnn_weights(const Rnn *rnn, RefId space, int64_t layer) {
    Builder *builder = rnn->builder;
    RnnWeights weights = {{layer == 0 && rnn->skips_input ? identity_for_each_gate(rnn) : 0}};
    for (int section = 0; section < 2; section++) {
        int64_t size = size_of_parts(rnn, layer, sections[section], sections[section + 1]);
        if (size == 0) {
            continue;
        }
        RefId all = build_slice(builder, space, 0, section_start(rnn, section, layer),
                                rnn->directions * size, 1);
        all = build_reshape(builder, all, SHAPE(rnn->directions, size));
        for (int part = sections[section]; part < sections[section + 1]; part++) {
            int64_t first = size_of_parts(rnn, layer, sections[section], part);
            int64_t count = size_of_parts(rnn, layer, part, part + 1);
            if (count > 0) {
                weights.parts[part] =
                    build_reshape(builder, build_slice(builder, all, 1, first, count, 1),
                                  parameter_shape(rnn, layer, part));
            }
        }
    }
    return weights;
}

RefId rnn_join_weights(const Rnn *rnn, const RnnWeights *layers) {
    Builder *builder = rnn->builder;
    RefId *blocks = ARENA_NEW(&builder->scratch, RefId, 2 * (size_t)rnn->layers);
    size_t block_count = 0;
    for (int section = 0; section < 2; section++) {
        for (int64_t layer = 0; layer < rnn->layers; layer++) {
            RefId parts[RNN_PARAMETERS];
            size_t count = 0;
            for (int part = sections[section]; part < sections[section + 1]; part++) {
                int64_t size = size_of_parts(rnn, layer, part, part + 1);
                if (size > 0) {
                    parts[count++] = build_reshape(builder, layers[layer].parts[part],
                                                   SHAPE(rnn->directions, size));
                }
            }
            if (count > 0) {
                RefId block = build_concat(builder, parts, count, 1);
                blocks[block_count++] =
                    build_reshape(builder, block, SHAPE(shape_elements(shape_of(builder, block))));
            }
        }
    }
    return build_concat(builder, blocks, block_count, 0);
}
