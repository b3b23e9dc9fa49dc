#include "analysis/findings/size_limits.h"

#include <inttypes.h>

// The second and third dimensions of a CUDA grid cannot be larger than this.
enum { GRID_LIMIT = 65535 };

static const Advice split_the_batch = {
    "Split the batch into parts within the limit.",
    .pytorch = "Run the layer on parts of the batch, as in `torch.cat([layer(part) for part in "
               "x.split(65535)])`, or inside " PYTORCH_WITHOUT_CUDNN ".",
    .jax = "Run the layer on parts of the batch, with `jax.lax.map` or `jnp.array_split`.",
    .tensorflow = "Run the layer on parts of the batch, with `tf.split` or a smaller `batch_size`.",
};
static const Advice use_spatial_mode = {
    "Give the tensor a height and width of 1 and use CUDNN_BATCHNORM_SPATIAL, which takes any "
    "batch in training.",
    .pytorch = "Give the layer a third dimension, as in `layer(x[..., None])[..., 0]`, or run it "
               "inside " PYTORCH_WITHOUT_CUDNN ".",
};
static const Advice split_the_channels = {
    "Split the channels into parts within the limit.",
    .pytorch = "Run the layer on parts of the channels, from `x.split(1024, dim=1)`, or "
               "inside " PYTORCH_WITHOUT_CUDNN ".",
};
static const Advice split_the_sequence = {
    "Run the sequence in parts, and give each part the hidden state that the one before it left.",
    .pytorch = "Run the sequence in parts of at most 65,535 steps and pass the state on, as in `y, "
               "state = rnn(part, state)`; or run it inside " PYTORCH_WITHOUT_CUDNN ".",
    .tensorflow = "Run the sequence in parts and pass the state on with `initial_state`, or give "
                  "the Keras 3 layer `use_cudnn=False`.",
};
static const Advice other_ctc = {
    "Split the batch or shorten the sequences, or compute this loss without cuDNN.",
    .pytorch = "Compute the loss inside " PYTORCH_WITHOUT_CUDNN ".",
};
static const Advice split_attention = {
    "Split the batch or the heads into parts of at most 65,535.",
    .pytorch =
        "Split the batch or the heads into parts of at most 65,535, or "
        "run it inside `with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):`. "
        "PyTorch's other fused kernels can fail at this size too.",
    .jax = "Split the batch or the heads into parts of at most 65,535, or set " JAX_OTHER_ATTENTION
           ".",
};

typedef struct {
    const char *kind; // of the function's row, or NULL for any call that has the argument
    const char *path; // of a number or an array among the arguments
    size_t index;     // in that array
    int64_t most;
    const char *status; // that cuDNN returns past the limit
    const char *what, *whose;
    const Advice *advice;
    const char *setting, *values; // the limit holds only if this argument has one of "first|second"
} Limit;

#define REFUSED "NOT_SUPPORTED"
#define NOT_LAUNCHED "EXECUTION_FAILED"
#define SPATIAL "CUDNN_BATCHNORM_SPATIAL|CUDNN_BATCHNORM_SPATIAL_PERSISTENT"
#define PER_ACTIVATION "CUDNN_BATCHNORM_PER_ACTIVATION"

// tests/gpu/test_limits.py tries each of these on the library.
static const Limit limits[] = {
    {"batch_norm_inference", "xDesc.dimA", 0, 65535, REFUSED, "batch", "batch norm in inference",
     &split_the_batch, "mode", SPATIAL},
    {"batch_norm_inference", "xDesc.dimA", 0, 262136, "INTERNAL_ERROR", "batch",
     "per-activation batch norm in inference", &split_the_batch, "mode", PER_ACTIVATION},
    {"batch_norm_forward", "xDesc.dimA", 0, 131070, REFUSED, "batch",
     "per-activation batch norm in training", &use_spatial_mode, "mode", PER_ACTIVATION},
    {NULL, "maxSeqLength", 0, 65535, REFUSED, "sequence length", "an RNN",
     .advice = &split_the_sequence},
    {"grid_generator_forward", "stDesc.gridDimA", 0, 65535, NOT_LAUNCHED, "batch",
     "the grid generator", .advice = &split_the_batch},
    {"grid_sampler_backward", "xDesc.dimA", 1, 1024, REFUSED, "number of channels",
     "the grid sampler's backward pass", .advice = &split_the_channels},
    {"pooling_backward", "destDiffDesc.dimA", 1, 65535, NOT_LAUNCHED, "number of channels",
     "max pooling's backward pass in NCHW", &split_the_channels, "poolingDesc.mode",
     "CUDNN_POOLING_MAX"},
    {"pooling_backward", "destDiffDesc.dimA", 0, 2097120, REFUSED, "batch",
     "average pooling's backward pass in NCHW", &split_the_batch, "poolingDesc.mode",
     "CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING"},
    {"lrn_forward", "xDesc.dimA", 0, 65535, REFUSED, "batch", "local response normalization",
     .advice = &split_the_batch},
    {NULL, "maxLabelLength", 0, 255, REFUSED, "longest label", "the deterministic CTC loss",
     &other_ctc, "algo", "CUDNN_CTC_LOSS_ALGO_DETERMINISTIC"},
    {NULL, "probsDesc.dimA", 0, 65535, REFUSED, "number of time steps", "the CTC loss",
     .advice = &other_ctc},
    {"ctc_loss", "probsDesc.dimA", 1, 65535, NOT_LAUNCHED, "batch", "the CTC loss",
     .advice = &other_ctc},
};

// CUDA refuses a grid that is too large with error 1 or 9.
static bool cite_refused_launch(const Inquiry *inquiry) {
    return cite_reason(inquiry, "\\berr(?:or)?\\W{1,3}[19]\\b|invalid (?:argument|configuration)",
                       NULL);
}

// The limits of 7.x differ, and it logs no status that could confirm one.
static bool may_be_about_size(const Inquiry *inquiry) {
    return (inquiry->subject->failure != NULL ||
            inquiry->subject->place.thread->process->version >= 8000) &&
           inquiry->subject->fault == NULL &&
           (!subject_has_status(inquiry) ||
            status_has(inquiry, "NOT_SUPPORTED|EXECUTION_FAILED|INTERNAL_ERROR|BAD_PARAM"));
}

static bool say_limit(const Inquiry *inquiry, const Limit *limit, int64_t size) {
    if (size <= limit->most) {
        return false;
    }
    inquiry->finding->shown =
        status_has(inquiry, limit->status) &&
        (strcmp(limit->status, NOT_LAUNCHED) != 0 || cite_refused_launch(inquiry) ||
         inquiry->subject->failure->reason == NULL);
    advise(inquiry, limit->advice);
    return say(inquiry, "The %s is %s, and the limit for %s is %s.", limit->what,
               figure_count((uint64_t)size).text, limit->whose,
               figure_count((uint64_t)limit->most).text);
}

static bool say_limit_of_arguments(const Inquiry *inquiry, const Limit *limit) {
    const Argument *arguments = inquiry->subject->arguments;
    const ApiFunction *row = inquiry->subject->place.function->row;
    if ((limit->kind != NULL &&
         (row == NULL || row->kind == NULL || strcmp(row->kind, limit->kind) != 0)) ||
        (limit->setting != NULL &&
         !slice_is_any(argument_symbol(argument_at(arguments, limit->setting)), limit->values))) {
        return false;
    }
    Integers sizes = integers_at(arguments, limit->path);
    return say_limit(inquiry, limit,
                     limit->index < sizes.count ? sizes.items[limit->index]
                                                : integer_at(arguments, limit->path, 0));
}

// On Hopper the forward pass has these limits only with one query.
static bool say_limit_of_attention(const Inquiry *inquiry, const AttentionSettings *attention) {
    Limit limit = {.most = GRID_LIMIT,
                   NOT_LAUNCHED,
                   "batch",
                   "most of cuDNN's attention kernels",
                   .advice = &split_attention};
    if (say_limit(inquiry, &limit, attention->batch)) {
        return true;
    }
    limit.what = "number of heads";
    return say_limit(inquiry, &limit, attention->heads);
}

typedef bool TensorCheck(const Inquiry *inquiry, const Tensor *tensor);

static bool any_argument(const Inquiry *inquiry, const Argument *block, TensorCheck *check) {
    Tensor tensor;
    if (argument_first(block) != NULL &&
        (tensor_of_descriptor(block, inquiry->arena, &tensor) ||
         tensor_as_set(block, inquiry->arena, &tensor)) &&
        check(inquiry, &tensor)) {
        return true;
    }
    FOR_EACH_ARGUMENT (child, block) {
        if (any_argument(inquiry, child, check)) {
            return true;
        }
    }
    return false;
}

static bool any_tensor(const Inquiry *inquiry, TensorCheck *check) {
    const Graph *graph = inquiry->subject->graph;
    for (size_t t = 0; graph != NULL && t < graph->tensor_count; t++) {
        if (check(inquiry, &graph->tensors[t]->shape)) {
            return true;
        }
    }
    return any_argument(inquiry, inquiry->subject->arguments, check);
}

static bool say_if_past_the_grid(const Inquiry *inquiry, const Tensor *tensor) {
    for (size_t i = 0; i < tensor->dims.count; i++) {
        if (tensor->dims.items[i] > GRID_LIMIT) {
            return say(inquiry,
                       "A tensor of %s has a dimension of %s, and two dimensions of a CUDA grid "
                       "have a limit of 65,535.",
                       shape_text(inquiry, tensor->dims),
                       figure_count((uint64_t)tensor->dims.items[i]).text);
        }
    }
    return false;
}

bool check_size_limit(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    if (!may_be_about_size(inquiry)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (say_limit_of_arguments(inquiry, &limits[i])) {
            return true;
        }
    }
    if (subject->attention != NULL && say_limit_of_attention(inquiry, subject->attention)) {
        return true;
    }
    advise(inquiry, &split_the_batch);
    inquiry->finding->shown =
        cite_reason(inquiry, "^[^|]*> ?\\(?(?:65535|0xffff|0x7fff \\* 2 \\+ 1)\\b[^|]*$", NULL);
    if (inquiry->finding->shown) {
        return any_tensor(inquiry, say_if_past_the_grid) ||
               say(inquiry, "A size of the call is over cuDNN's limit of 65,535.");
    }
    return cite_refused_launch(inquiry) && any_tensor(inquiry, say_if_past_the_grid);
}

static bool say_if_large(const Inquiry *inquiry, const Tensor *tensor) {
    uint64_t elements = 0;
    uint64_t bytes = 0;
    uint64_t reach = tensor_span(tensor, &bytes) ? bytes * 8 / tensor->type->bits : 0;
    return tensor_elements(tensor, &elements) && (elements > INT32_MAX || reach > INT32_MAX) &&
           say(inquiry,
               "A tensor of %s %s %s elements. The legacy API's tensors and many engines take "
               "2,147,483,647 at most.",
               shape_text(inquiry, tensor->dims),
               elements > INT32_MAX ? "has" : "spans, with its strides,",
               figure_count(elements > INT32_MAX ? elements : reach).text);
}

bool check_tensor_too_large(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    bool named = cite_reason(inquiry, "large_?tensor|INT_MAX|INT32_MAX", NULL);
    bool found = any_tensor(inquiry, say_if_large);
    // A descriptor's setter has no other reason to return this status.
    inquiry->finding->shown =
        named || (subject->place.function->class == CALL_SETUP && status_has(inquiry, REFUSED));
    return found || (named && say(inquiry, "A tensor is too large for cuDNN's 32-bit indexes."));
}
