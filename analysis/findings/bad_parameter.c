#include "analysis/findings/bad_parameter.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const char *names;  // of a number or an array
    const char *beside; // the range holds only in a block that has one of these; NULL for any block
    double least, most;
    const char *what;
    const Advice *advice; // or NULL
} Range;

static const Advice crop_instead = {
    "cuDNN takes no negative padding: crop the input, and pad by 0.",
    .pytorch = "Crop the input with `F.pad(x, negative_amounts)`, and give the layer `padding=0`.",
};
static const Advice skip_empty = {
    .general = "cuDNN takes no empty tensors. Skip an empty batch, and check that no earlier layer "
               "shrinks "
               "its input to nothing.",
};

#define IN_CONVOLUTION "dilationA|dilation_h"
#define IN_POOLING "windowDimA|windowHeight"
#define IN_TENSOR "dimA|filterDimA"

// tests/library/test_parameters.py tries the setters' ranges on cuDNN 7, 8 and 9.
static const Range ranges[] = {
    {"padA|pad_h|pad_w|lowerPadA|upperPadA", NULL, 0, INFINITY, "The padding", &crop_instead},
    {"strideA|u|v", IN_CONVOLUTION, 1, INFINITY, .what = "The stride"},
    {"dilationA|dilation_h|dilation_w", NULL, 1, INFINITY, .what = "The dilation"},
    {"arrayLength", IN_CONVOLUTION, 0, 6, .what = "The number of spatial dimensions"},
    {"groupCount", NULL, 1, INFINITY, .what = "The number of groups"},
    {"nbDims", "filterDimA", 3, 8, .what = "The number of dimensions"},
    {"nbDims", "dimA", 2, 8, .what = "The number of dimensions"},
    {IN_TENSOR, NULL, 1, INFINITY, "A dimension", &skip_empty},
    {"n|k|c|h|w", "c", 1, INFINITY, "A dimension", &skip_empty},
    {"windowDimA|windowHeight|windowWidth", NULL, 1, INFINITY, .what = "The pooling window"},
    {"strideA|verticalStride|horizontalStride", IN_POOLING, 1, INFINITY, .what = "The stride"},
    {"n", "beta", 1, 16, .what = "The window of the normalization"},
    {"beta", "k", 0.01, INFINITY, .what = "The exponent of the normalization"},
    {"k", "beta", 1e-5, INFINITY, .what = "The constant of the normalization"},
    {"epsilon", NULL, 0, INFINITY, .what = "The epsilon"},
    {"maxSeqLength|batchSize|vectorSize", "seqLengthArray", 1, INFINITY, "A dimension",
     &skip_empty},
    {"inputSize|hiddenSize|numLayers", NULL, 1, INFINITY, .what = "A size of the RNN"},
};

static bool say_value(const Inquiry *inquiry, const Argument *argument, const Range *range,
                      double value) {
    if (value >= range->least && value <= range->most) {
        return false;
    }
    bool is_low = value < range->least;
    if (range->advice != NULL) {
        advise(inquiry, range->advice);
    }
    return say(inquiry, "%s is %s: %.*s %s %.10g, and has to be at %s %.10g.", range->what,
               !is_low     ? "too large"
               : value < 0 ? "negative"
                           : "too small",
               SLICE_ARGS(argument->name), argument->form == FORM_INTEGERS ? "holds" : "is", value,
               is_low ? "least" : "most", is_low ? range->least : range->most);
}

static bool say_if_outside(const Inquiry *inquiry, const Argument *argument, const Range *range) {
    if (argument == NULL) {
        return false;
    }
    for (size_t i = 0; i < argument->integers.count; i++) {
        if (say_value(inquiry, argument, range, (double)argument->integers.items[i])) {
            return true;
        }
    }
    double value = 0;
    return argument_real(argument, &value) && say_value(inquiry, argument, range, value);
}

static bool say_unsorted_lengths(const Inquiry *inquiry, const Argument *block) {
    Integers lengths = integers_at(block, "seqLengthArray");
    bool is_packed = integer_at(block, "layout", -1) == API_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
    for (size_t i = 1; is_packed && i < lengths.count; i++) {
        if (lengths.items[i] > lengths.items[i - 1]) {
            return say(inquiry,
                       "Packed sequences have to be sorted with the longest first, but "
                       "seqLengthArray holds %" PRId64 " after %" PRId64 ".",
                       lengths.items[i], lengths.items[i - 1]);
        }
    }
    return false;
}

static bool say_zero_stride(const Inquiry *inquiry, const Argument *block) {
    bool has_strides = argument_child(block, "strideA|nStride") != NULL;
    Tensor tensor;
    for (size_t i = 0;
         has_strides && tensor_as_set(block, inquiry->arena, &tensor) && i < tensor.dims.count;
         i++) {
        if (tensor.strides.items[i] == 0 && tensor.dims.items[i] > 1) {
            static const Advice advice = {
                "cuDNN takes no broadcast tensor here. Copy it into a packed one.",
                .pytorch =
                    "Call `.contiguous()` on the tensor, which probably comes from `expand`."};
            advise(inquiry, &advice);
            return say(inquiry, "Dimension %zu of a tensor of %s has a stride of 0.", i,
                       shape_text(inquiry, tensor.dims));
        }
    }
    return false;
}

// These ranges depend on other arguments.
static bool say_bad_relation(const Inquiry *inquiry, const Argument *block) {
    double longest = real_at(block, "maxSeqLength", INFINITY);
    double hidden = real_at(block, "hiddenSize", INFINITY);
    bool is_setter = inquiry->subject->place.function->class == CALL_SETUP;
    return say_if_outside(inquiry, argument_child(block, "seqLengthArray"),
                          &(Range){.most = longest, .what = "A sequence length"}) ||
           (is_setter &&
            (say_if_outside(inquiry, argument_child(block, "projSize"),
                            &(Range){.least = 1, hidden, .what = "The size of the projection"}) ||
             say_unsorted_lengths(inquiry, block) || say_zero_stride(inquiry, block)));
}

static bool say_bad_value(const Inquiry *inquiry, const Argument *block) {
    for (size_t i = 0; argument_first(block) != NULL && i < COUNT_OF(ranges); i++) {
        const Range *range = &ranges[i];
        if (range->beside != NULL && argument_child(block, range->beside) == NULL) {
            continue;
        }
        FOR_EACH_ARGUMENT (argument, block) {
            if (slice_is_any(argument->name, range->names) &&
                say_if_outside(inquiry, argument, range)) {
                return true;
            }
        }
    }
    return say_bad_relation(inquiry, block);
}

// Returns whether a descriptor among the arguments has a bad value, and names it.
static bool say_bad_descriptor(const Inquiry *inquiry, const Argument *block) {
    FOR_EACH_ARGUMENT (child, block) {
        if (child->form != FORM_BLOCK || slice_is(child->name, "handle")) {
            continue;
        }
        if (say_bad_value(inquiry, child)) {
            bool is_blank = integer_at(child, "nbDims", -1) == 0;
            return say(inquiry, "It is in %.*s%s.", SLICE_ARGS(child->name),
                       is_blank ? ", which was probably never set" : "");
        }
        if (say_bad_descriptor(inquiry, child)) {
            return true;
        }
    }
    return false;
}

// cuDNN does not check the labels, and no log holds them.
static bool say_bad_labels(const Inquiry *inquiry) {
    static const Advice advice = {
        "Check that every label is at least 1 and less than the number of classes; 0 is the blank.",
        .pytorch =
            "Before the loss, `assert 0 < targets.min() and targets.max() < log_probs.shape[-1]`.",
    };
    const Subject *subject = inquiry->subject;
    Integers dims = integers_at(subject->arguments, "probsDesc.dimA");
    if (subject->fault->number != CUDA_ILLEGAL_ADDRESS || dims.count != 3) {
        return false;
    }
    advise(inquiry, &advice);
    inquiry->finding->explains_fault = true;
    return say(inquiry,
               "A CTC label may be out of range for the %" PRId64
               " classes. cuDNN uses the labels as indexes without checking them. If they were "
               "recorded with --tensors, replay --dry-run checks them.",
               dims.items[2]);
}

bool check_bad_parameter(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    if (subject->fault != NULL) {
        return subject->may_have_faulted && say_bad_labels(inquiry);
    }
    if (subject_has_status(inquiry) && !status_has(inquiry, "BAD_PARAM|NOT_SUPPORTED")) {
        return false;
    }
    // A call may ignore a descriptor, or be about to fill it in.
    bool is_own = say_bad_value(inquiry, subject->arguments);
    inquiry->finding->shown = is_own;
    return is_own ||
           (subject->place.function->class != CALL_SETUP && status_has(inquiry, "BAD_PARAM") &&
            say_bad_descriptor(inquiry, subject->arguments));
}
