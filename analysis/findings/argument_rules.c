#include "analysis/findings/argument_rules.h"

#include <inttypes.h>

static bool is_refusal(const Inquiry *inquiry) {
    return inquiry->subject->fault == NULL &&
           (!subject_has_status(inquiry) || status_has(inquiry, "BAD_PARAM|NOT_SUPPORTED"));
}

static bool say_channel_mismatch(const Inquiry *inquiry, const Convolution *convolution) {
    const int64_t *x = convolution->tensors[CONVOLUTION_INPUT].dims.items;
    const int64_t *w = convolution->tensors[CONVOLUTION_FILTER].dims.items;
    const int64_t *y = convolution->tensors[CONVOLUTION_OUTPUT].dims.items;
    const char *const *names = convolution->names;
    // The channels of a vectorised tensor are counted in vectors, but the output channels of the
    // filter are counted in elements.
    const DataType *type = convolution->tensors[CONVOLUTION_FILTER].type;
    bool counts_singly = type != NULL && type->id == type->lane && type->id != API_DATA_INT8;
    if (x[0] != y[0]) {
        return say(inquiry, "%s has a batch of %" PRId64 ", and %s one of %" PRId64 ".", names[0],
                   x[0], names[2], y[0]);
    }
    if (counts_singly && w[0] != y[1]) {
        return say(inquiry, "%s has %" PRId64 " filters, and %s %" PRId64 " channels.", names[1],
                   w[0], names[2], y[1]);
    }
    int64_t groups = convolution->groups;
    if (counts_singly && w[1] > 0 && (x[1] % w[1] != 0 || (groups > 0 && x[1] / w[1] != groups))) {
        return say(inquiry,
                   "%s has %" PRId64 " channels, and %s takes %" PRId64 " in each%s group%s.",
                   names[0], x[1], names[1], w[1],
                   groups > 0 ? arena_printf(inquiry->arena, " of %" PRId64, groups) : "",
                   groups > 1 ? "s" : "");
    }
    return false;
}

static bool say_convolution_mismatch(const Inquiry *inquiry, const Convolution *convolution) {
    Integers output = convolution->tensors[CONVOLUTION_OUTPUT].dims;
    size_t rank = convolution->stride.count + 2;
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        if (convolution->tensors[i].dims.count != rank) {
            return say(inquiry, "%s has %zu dimensions, where a %zu-D convolution takes %zu.",
                       convolution->names[i], convolution->tensors[i].dims.count, rank - 2, rank);
        }
    }
    if (say_channel_mismatch(inquiry, convolution)) {
        return true;
    }
    int64_t expected[TENSOR_RANK_LIMIT] = {output.items[0], output.items[1]};
    for (size_t i = 2; i < rank; i++) {
        if (!convolution_output_size(convolution, i - 2, &expected[i])) {
            return false;
        }
    }
    return !integers_same(output, (Integers){expected, rank}) &&
           say(inquiry, "%s is %s, but this convolution gives %s.",
               convolution->names[CONVOLUTION_OUTPUT], shape_text(inquiry, output),
               shape_text(inquiry, (Integers){expected, rank}));
}

bool check_shape_mismatch(const Inquiry *inquiry) {
    const Convolution *convolution = inquiry->subject->convolution;
    bool named =
        cite_reason(inquiry,
                    "is_valid_spatial_dim|dim\\w* (?:mis)?match|dimA\\[\\w+\\] != \\D|same_?dim",
                    NULL) ||
        status_has(inquiry, "SHAPE_MISMATCH");
    bool computed = is_refusal(inquiry) && convolution != NULL &&
                    say_convolution_mismatch(inquiry, convolution);
    inquiry->finding->shown = named || (computed && status_has(inquiry, "BAD_PARAM"));
    return computed ||
           (named && say(inquiry, "The shapes of the call's tensors do not fit each other."));
}

bool check_misaligned_pointer(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    bool named =
        cite_reason(inquiry,
                    "uintptr_t.*%|misalign|(?:ptr|pointer|addr).*align|align.*(?:ptr|pointer|addr)",
                    NULL) ||
        status_has(inquiry, "MISALIGNED");
    bool faulted = subject->may_have_faulted && subject->fault != NULL &&
                   subject->fault->number == CUDA_MISALIGNED_ADDRESS;
    bool found = false;
    for (size_t i = 0; i < subject->buffers.count; i++) {
        const CallBuffer *buffer = &subject->buffers.items[i];
        uint64_t address = buffer_address(buffer, subject->addresses);
        uint64_t alignment = address & (0 - address);
        bool is_in_doubt = named || (faulted && buffer->bytes >= VECTOR_ALIGNMENT);
        if (address != 0 && buffer->bytes > 0 &&
            (alignment < buffer->alignment || (is_in_doubt && alignment < VECTOR_ALIGNMENT))) {
            found = say(inquiry, "%s at 0x%" PRIx64 " is aligned to %" PRIu64 " byte%s%s.",
                        buffer->name, address, alignment, plural(alignment),
                        alignment < buffer->alignment
                            ? arena_printf(inquiry->arena, ", and needs at least %" PRIu64,
                                           buffer->alignment)
                            : " only");
        }
    }
    if (found && faulted &&
        places_equal(&inquiry->observations->misalignment.place, &subject->place)) {
        say(inquiry, MISALIGNED_BATCH_NORM);
    }
    inquiry->finding->shown = named || (faulted && subject->failure->certain);
    inquiry->finding->explains_fault = faulted;
    return found || (named && say(inquiry, "A pointer is less aligned than cuDNN requires."));
}

bool check_null_pointer(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    Text names = {0};
    size_t count = 0;
    FOR_EACH_ARGUMENT (field, subject->arguments) {
        if (slice_is_any(field->name, "handle|xDesc|wDesc|convDesc|rnnDesc|srcDesc|alpha") &&
            argument_is_null(field)) {
            text_printf(&names, "%s%.*s", count++ > 0 ? ", " : "", SLICE_ARGS(field->name));
        }
    }
    for (size_t i = 0; i < subject->buffers.count; i++) {
        const CallBuffer *buffer = &subject->buffers.items[i];
        if (buffer->is_null && buffer->is_required && buffer->bytes > 0) {
            text_printf(&names, "%s%s", count++ > 0 ? ", " : "", buffer->name);
        }
    }
    bool named = status_has(inquiry, "NULL_POINTER");
    inquiry->finding->shown = named || status_has(inquiry, "BAD_PARAM");
    if (count > 0) {
        say(inquiry, "%s %s null.", text_string(&names), count == 1 ? "is" : "are");
    }
    text_free(&names);
    return count > 0 || (named && say(inquiry, "A pointer that the call needs is null."));
}

static bool is_legacy_convolution(const Subject *subject) {
    return subject->convolution != NULL && subject->choice != NULL &&
           subject->choice->algorithm != NULL;
}

bool check_workspace_too_small(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    const Choice *choice = subject->choice;
    inquiry->finding->shown =
        cite_reason(inquiry,
                    "work_?space\\w* <|> \\w*work_?space|work_?space.*(?:small|insufficient)",
                    NULL) ||
        (status_has(inquiry, "SIZE_INSUFFICIENT") && choice != NULL);
    if (inquiry->finding->shown) {
        return choice != NULL && choice->has_workspace && subject->graph == NULL
                   ? say(inquiry,
                         "The workspace of %s bytes is smaller than cuDNN needs. The size that it "
                         "needs is not logged.",
                         figure_count(choice->workspace).text)
                   : say(inquiry, "The workspace is smaller than cuDNN needs.");
    }
    return strcmp(subject->status, "BAD_PARAM") == 0 && subject->failure->reason == NULL &&
           is_legacy_convolution(subject) && choice->has_workspace &&
           !slice_ends_with(slice_of(choice->algorithm), "ALGO_IMPLICIT_GEMM") &&
           say(inquiry,
               "cuDNN gives no reason, and a workspace that is too small is a common one. It had "
               "%s bytes.",
               figure_count(choice->workspace).text);
}

static bool filter_is(const Convolution *convolution, int64_t size) {
    Integers dims = convolution->tensors[CONVOLUTION_FILTER].dims;
    return dims.count == 4 && dims.items[2] == size && dims.items[3] == size;
}

// tests/gpu/test_limits.py tries the strides on the library.
static const char *broken_limit(const Convolution *convolution, Slice algorithm) {
    bool winograd = slice_find(algorithm, "WINOGRAD") != NULL;
    bool transforms = winograd || slice_find(algorithm, "FFT") != NULL;
    if (slice_ends_with(algorithm, "DIRECT") ||
        slice_ends_with(algorithm, "FILTER_ALGO_WINOGRAD")) {
        return "is not implemented";
    }
    bool tiles = slice_ends_with(algorithm, "FFT_TILING");
    for (size_t i = 0; tiles && i < convolution->stride.count; i++) {
        if (convolution->stride.items[i] > 2) {
            return "takes only a stride of 1 or 2";
        }
    }
    if (transforms && !tiles && !integers_all_are(convolution->stride, 1)) {
        return "takes only a stride of 1";
    }
    if (transforms && !integers_all_are(convolution->dilation, 1)) {
        return "takes no dilation";
    }
    bool nonfused = slice_ends_with(algorithm, "NONFUSED");
    if (winograd && !filter_is(convolution, 3) && !(nonfused && filter_is(convolution, 5))) {
        return nonfused ? "takes only 3x3 and 5x5 filters" : "takes only 3x3 filters";
    }
    return NULL;
}

bool check_unsupported_algorithm(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    Slice algorithm = slice_without_prefix(
        argument_symbol(argument_child(subject->arguments, "algo")), "CUDNN_CONVOLUTION_");
    bool refused = status_has(inquiry, "NOT_SUPPORTED");
    if (subject->convolution == NULL || algorithm.size == 0 ||
        (subject->failure != NULL && !refused)) {
        return false;
    }
    const char *limit = broken_limit(subject->convolution, algorithm);
    cite_reason(inquiry, "is\\w*Supported", NULL);
    inquiry->finding->shown = limit != NULL;
    return limit != NULL ? say(inquiry, "%.*s %s.", SLICE_ARGS(algorithm), limit)
                         : refused && say(inquiry,
                                          "%.*s does not take this combination of types, layouts "
                                          "and sizes, at least on this GPU.",
                                          SLICE_ARGS(algorithm));
}

bool check_half_compute_refused(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    bool in_half = subject->convolution != NULL
                       ? subject->convolution->compute_type == API_DATA_HALF
                       : subject->operation != NULL && subject->operation->problem.computes_in_half;
    return in_half && subject->failure != NULL && is_refusal(inquiry) &&
           say(inquiry,
               "The compute type is half, which many algorithms and engines do not support.");
}
