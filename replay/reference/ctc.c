#include "replay/reference/ctc.h"

#include "kernels/reference/ctc_step.h"
#include "replay/reference/arguments.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"

static bool applies_softmax(const Builder *builder) {
    return setting_integer(builder, "ctcLossDesc.normMode", API_LOSS_NORMALIZATION_NONE) ==
           API_LOSS_NORMALIZATION_SOFTMAX;
}

static RefId over_letters(Builder *builder, RefFunction function, RefId x) {
    RefShape shape = shape_of(builder, x);
    shape.dims[2] = 1;
    return build_reduce(builder, function, x, shape);
}

void restore_ctc_probabilities(Builder *builder) {
    if (!applies_softmax(builder)) {
        RefId sizes = build_unary(builder, REF_ABS, build_argument(builder, "probs"));
        build_output(builder, argument_tensor(builder, "probs"),
                     build_binary(builder, REF_DIV, sizes, over_letters(builder, REF_ADD, sizes)));
    }
}

static RefId log_probabilities(Builder *builder, RefId x) {
    if (!applies_softmax(builder)) {
        RefId sums = over_letters(builder, REF_ADD, x);
        RefId ones = build_broadcast(builder, build_constant(builder, 1), shape_of(builder, sums));
        return build_binary(builder, REF_ADD, build_unary(builder, REF_LOG, x),
                            build_agreement(builder, sums, ones));
    }
    x = build_exponent(builder, x, over_letters(builder, REF_MAX, x));
    RefId sums = over_letters(builder, REF_ADD, build_unary(builder, REF_EXP, x));
    return build_exponent(builder, x, build_unary(builder, REF_LOG, sums));
}

// An array on the host or on the device, as (1, count).
static RefId build_array(Builder *builder, const char *name) {
    int buffer = argument_buffer(builder, name);
    if (buffer == NO_INDEX) {
        const Value *array = setting_at(builder, name);
        return build_list(builder, array != NULL ? array->ints : NULL,
                          array != NULL ? array->integer : 0, 1);
    }
    const int64_t dims[] = {1, (int64_t)(builder->recipe->buffers[buffer].bytes / sizeof(int32_t))};
    Tensor tensor = {api_data_type(API_DATA_INT32), {dims, 2}, {(const int64_t[]){0, 1}, 2}};
    return build_input(builder, builder_tensor(builder, buffer, &tensor));
}

static int64_t longest_labels(Builder *builder, RefShape shape) {
    int64_t longest = 0;
    if (argument_buffer(builder, "labelLengths") != NO_INDEX) {
        longest = setting_integer(builder, "ctcLossDesc.maxLabelLength", 0);
    } else {
        for (int64_t b = 0; b < shape.dims[1] && !builder->failed; b++) {
            longest = ref_max(longest, setting_item(builder, "labelLengths", b));
        }
    }
    return longest > 0 ? ref_min(longest, shape.dims[0])
                       : builder_fail(builder, "none of its sequences has a label");
}

// The letter of each state, as (1, B, S). It is 0 for a blank, and -1 for a label that is not
// valid.
static RefId state_letters(Builder *builder, RefId lengths, RefShape shape) {
    int64_t batch = shape.dims[1];
    RefId zero = build_constant(builder, 0);
    RefId is_earlier = build_binary(builder, REF_LESS, build_position(builder, 0, batch),
                                    build_position(builder, 1, batch));
    RefId earlier =
        build_select(builder, is_earlier, build_reshape(builder, lengths, SHAPE(batch)), zero);
    RefId starts = build_reduce(builder, REF_ADD, earlier, SHAPE(1, batch));
    RefId state = build_position(builder, 2, 2 * longest_labels(builder, shape) + 1);
    RefId number = build_unary(builder, REF_FLOOR, build_scaled(builder, state, 0.5));
    RefId place = build_binary(builder, REF_ADD, starts, number);
    RefId label =
        build_gather(builder, build_array(builder, "labels"), 1, (const int[]){1}, &place, -1);
    label = build_select(builder, label, label, build_constant(builder, -1));
    RefId is_odd = build_binary(builder, REF_MOD, state, build_constant(builder, 2));
    RefId is_label =
        build_binary(builder, REF_AND, is_odd, build_binary(builder, REF_LESS, number, lengths));
    return build_select(builder, is_label, label, zero);
}

// Gives all times' values, and leaves the last one as the step's previous value.
static RefId recur(Builder *builder, RefValue *step, int64_t times, bool is_backward) {
    if (times > MOST_REFERENCE_VALUES) {
        return builder_fail(builder, "it has more than %d time steps", MOST_REFERENCE_VALUES);
    }
    RefId *values = ARENA_NEW(&builder->scratch, RefId, (size_t)times);
    step->integers[REF_CTC_IS_BACKWARD] = is_backward;
    step->inputs[REF_CTC_PREVIOUS] = 0;
    for (int64_t n = 0; n < times; n++) {
        int64_t time = is_backward ? times - 1 - n : n;
        step->integers[REF_CTC_TIME] = time;
        step->inputs[REF_CTC_PREVIOUS] = values[time] = build_step(builder, *step);
    }
    return build_concat(builder, values, (size_t)times, 0);
}

// Adds up the states (T, B, S) that have the same letter.
static RefId sum_by_letter(Builder *builder, RefId states, RefId letters, RefShape shape) {
    RefShape column = SHAPE(shape.dims[1], shape_of(builder, letters).dims[2], 1);
    RefId has_letter = build_binary(builder, REF_EQUAL, build_reshape(builder, letters, column),
                                    build_position(builder, 2, shape.dims[2]));
    ProductTypes types = {REF_EXACT, builder->compute_type, REF_EXACT};
    return build_swap_axes(
        builder, build_matmul(builder, build_swap_axes(builder, states, 0, 1), has_letter, types),
        0, 1);
}

void lower_ctc_loss(Builder *builder) {
    RefTensor probs = argument_tensor(builder, "probs");
    RefShape shape = probs.shape;
    RefShape batch = SHAPE(1, shape.dims[1]);
    RefValue step = {.operation = REF_CTC_STEP};
    RefId *inputs = step.inputs;
    if (shape.rank != 3) {
        builder_fail(builder, "its probabilities do not have three dimensions");
    }
    builder->compute_type = REF_EXACT;
    inputs[REF_CTC_TIMES] =
        build_slice(builder, build_array(builder, "inputLengths"), 1, 0, batch.dims[1], 1);
    inputs[REF_CTC_LABELS] =
        build_slice(builder, build_array(builder, "labelLengths"), 1, 0, batch.dims[1], 1);
    inputs[REF_CTC_LETTERS] = state_letters(builder, inputs[REF_CTC_LABELS], shape);
    step.shape = shape_of(builder, inputs[REF_CTC_LETTERS]);
    compute_as_for(builder, probs);
    step.integers[REF_CTC_COMPUTE_TYPE] = builder->compute_type;
    RefId logs = log_probabilities(builder, build_input(builder, probs));
    inputs[REF_CTC_EMISSIONS] =
        build_gather(builder, logs, 1, (const int[]){2}, &inputs[REF_CTC_LETTERS], NAN);

    RefId forward = recur(builder, &step, shape.dims[0], false);
    RefId backward = recur(builder, &step, shape.dims[0], true);
    step.integers[REF_CTC_TIME] = -1;
    step.shape = batch;
    RefId likelihood = build_step(builder, step);
    build_output(
        builder, argument_tensor(builder, "costs"),
        build_reshape(builder, build_unary(builder, REF_NEG, likelihood), SHAPE(batch.dims[1])));
    if (argument_buffer(builder, "gradients") == NO_INDEX) {
        return;
    }
    if (!applies_softmax(builder)) {
        builder_note_unchecked(builder, "without its softmax, cuDNN does not define the gradients "
                                        "exactly, so only the costs are compared");
        return;
    }
    RefId shares =
        build_exponent(builder, build_binary(builder, REF_ADD, forward, backward),
                       build_binary(builder, REF_ADD, inputs[REF_CTC_EMISSIONS], likelihood));
    shares = sum_by_letter(builder, build_unary(builder, REF_EXP, shares), inputs[REF_CTC_LETTERS],
                           shape);
    RefId gradients = build_exponent(builder, build_unary(builder, REF_EXP, logs), shares);
    RefId is_inside = build_binary(builder, REF_LESS, build_position(builder, 0, shape.dims[0]),
                                   inputs[REF_CTC_TIMES]);
    build_output(builder, argument_tensor(builder, "gradients"),
                 build_select(builder, is_inside, gradients, build_constant(builder, NAN)));
}
