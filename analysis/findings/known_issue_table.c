#include "analysis/findings/known_issue_table.h"

enum { PASCAL = 6, HOPPER = 9, BLACKWELL = 10 };

static bool kind_is(const Operation *operation, const char *kinds) {
    return slice_is_any(slice_of(operation->problem.kind), kinds);
}

static bool engine_is(const Operation *operation, int64_t engine) {
    return operation->choice.has_engine && operation->choice.engine == engine;
}

static bool algorithm_is(const Operation *operation, const char *algorithm) {
    return operation->choice.algorithm != NULL &&
           strcmp(operation->choice.algorithm, algorithm) == 0;
}

static bool has_type(const Tensor *tensor, int type) {
    return tensor->type != NULL && tensor->type->id == type;
}

static bool operand_has_type(const Operation *operation, const char *name, int type) {
    for (size_t i = 0; i < operation->problem.operand_count; i++) {
        if (strcmp(operation->problem.operands[i].name, name) == 0) {
            return has_type(&operation->problem.operands[i].shape, type);
        }
    }
    return false;
}

static bool is_half_attention(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return attention != NULL && !attention->fp8 && operation->choice.has_engine;
}

static bool is_fp8_attention(const Operation *operation) {
    return operation->problem.attention != NULL && operation->problem.attention->fp8;
}

static bool is_unpadded_backward(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return is_half_attention(operation) && attention->is_backward &&
           attention->padded == ANSWER_NO && attention->kv_length > 0;
}

static bool is_unpadded_noncausal_backward(const Operation *operation) {
    return is_unpadded_backward(operation) && operation->problem.attention->causal == ANSWER_NO;
}

static bool ends_in_half_a_tile(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return is_unpadded_noncausal_backward(operation) && attention->kv_length % 128 == 64;
}

static bool ends_elsewhere_in_a_tile(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return is_unpadded_noncausal_backward(operation) && attention->kv_length % 64 != 0;
}

static bool has_one_query_and_whole_tiles(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return is_unpadded_noncausal_backward(operation) && attention->q_length == 1 &&
           attention->kv_length % 128 == 0;
}

static bool ends_inside_a_tile(const Operation *operation) {
    return is_unpadded_backward(operation) && operation->problem.attention->kv_length % 128 != 0;
}

static bool has_long_window(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return is_half_attention(operation) && attention->windowed == ANSWER_YES &&
           attention->causal == ANSWER_NO && attention->kv_length > 1024;
}

static bool is_ragged_backward_with_sink(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return attention != NULL && attention->is_backward && attention->ragged == ANSWER_YES &&
           attention->sink;
}

static bool is_long_fp8_prefill(const Operation *operation) {
    const AttentionSettings *attention = operation->problem.attention;
    return attention != NULL && attention->fp8 && !attention->is_backward &&
           attention->q_length > 1 && attention->kv_length >= 4096 &&
           attention->causal == ANSWER_NO && attention->windowed == ANSWER_NO &&
           !attention->paged && attention->ragged == ANSWER_NO && attention->dropout == 0 &&
           operand_has_type(operation, attention_tensor_name(ATTENTION_O), API_DATA_BFLOAT16);
}

static bool has_half_mask(const Operation *operation) {
    const char *bias = attention_tensor_name(ATTENTION_BIAS);
    return is_half_attention(operation) && !operation->problem.attention->is_backward &&
           (operand_has_type(operation, bias, API_DATA_HALF) ||
            operand_has_type(operation, bias, API_DATA_BFLOAT16));
}

static bool is_large_3d_convolution(const Operation *operation) {
    const Problem *problem = &operation->problem;
    bool is_large = false;
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Tensor *shape = &problem->operands[i].shape;
        uint64_t elements = 0;
        is_large |=
            shape->dims.count == 5 && tensor_elements(shape, &elements) && elements > 1U << 30;
    }
    return is_large && kind_is(operation, "convolution_forward");
}

static bool is_large_on_engine_23(const Operation *operation) {
    return engine_is(operation, 23) && is_large_3d_convolution(operation);
}

static bool is_half_nhwc_batch_norm(const Operation *operation) {
    return kind_is(operation, "batch_norm_forward|batch_norm_backward|batch_norm_inference") &&
           problem_is_half_nhwc(&operation->problem);
}

static bool is_fused_fft(const Operation *operation) {
    return algorithm_is(operation, "CUDNN_CONVOLUTION_FWD_ALGO_FFT") &&
           kind_is(operation, "fused_convolution_forward");
}

static bool is_fused_on_engine_15(const Operation *operation) {
    return engine_is(operation, 15) && kind_is(operation, "fused_convolution_forward");
}

static bool is_strided_dilated_fused_gradient(const Operation *operation) {
    return operation->problem.is_strided && operation->problem.is_dilated &&
           kind_is(operation, "fused_convolution_backward_data");
}

static bool is_persistent_rnn_gradient(const Operation *operation) {
    return algorithm_is(operation, "CUDNN_RNN_ALGO_PERSIST_STATIC") &&
           kind_is(operation, "rnn_backward_data");
}

#define PYTORCH "https://github.com/pytorch/pytorch/"
#define FRONTEND "https://github.com/NVIDIA/cudnn-frontend/"
#define FRONTEND_GUARDS FRONTEND "blob/main/include/cudnn_frontend/node/"
#define TRANSFORMER_ENGINE                                                                         \
    "https://github.com/NVIDIA/TransformerEngine/blob/main/transformer_engine/common/fused_attn/"
#define ARCHIVES "https://docs.nvidia.com/deeplearning/cudnn/archives/"

#define OTHER_ATTENTION(general)                                                                   \
    {                                                                                              \
        general, .pytorch = "Call " PYTORCH_OTHER_ATTENTION ".",                                   \
                 .jax = "Set " JAX_OTHER_ATTENTION "."                                             \
    }
#define WITHOUT_CUDNN_ATTENTION                                                                    \
    OTHER_ATTENTION(                                                                               \
        "Use another implementation of attention; with TransformerEngine, set NVTE_FUSED_ATTN=0.")
#define WITH_PADDING_MASK OTHER_ATTENTION("Switch the padding mask on, with the full lengths.")

static const KnownIssue issues[] = {
    // It has been seen in 9.14 and 9.19, also without an added mask.
    {ends_in_half_a_tile, 91400, 92600, HOPPER, SYMPTOM_NAN,
     .description = "On Hopper, attention's backward pass gives NaN in dQ if the number of keys is "
                    "64 more than a multiple of 128 and all scores of a row are below about -89.",
     .source = PYTORCH "issues/196678",
     .work_around = OTHER_ATTENTION("Pad the keys to a multiple of 128, and mask the padding.")},
    {has_one_query_and_whole_tiles, 91400, 0, HOPPER, SYMPTOM_NAN,
     .description =
         "On Hopper, attention's backward pass gives NaN in dK and dV if there is one query, the "
         "number of keys is a multiple of 128 and all scores are very negative.",
     .source = FRONTEND "issues/1072", .work_around = WITH_PADDING_MASK},
    {is_large_on_engine_23, 90800, 91500, HOPPER, SYMPTOM_WRONG_RESULT,
     .description =
         "Engine 23 gives wrong results for a 3-D convolution of more than 2^30 elements.",
     .source = PYTORCH "issues/163539",
     .work_around =
         {.general = "Split the input so that it has at most 2^30 elements, or block the engine "
                     "with CUDNN_ERRATA_JSON_FILE."}},
    {has_long_window, 91400, 91401, 0, SYMPTOM_WRONG_RESULT | SYMPTOM_NAN,
     .description = "Attention with a sliding window, no causal mask and more than 1,024 keys has "
                    "a bug for which cudnn-frontend refuses it.",
     .source = FRONTEND_GUARDS "sdpa_support_surface.h", .work_around = WITHOUT_CUDNN_ATTENTION},
    {is_half_attention, 91000, 91002, 0, SYMPTOM_WRONG_RESULT,
     .description = "Attention in half or bfloat16 has bugs for which cudnn-frontend refuses it.",
     .source = FRONTEND_GUARDS "sdpa_support_surface.h", .work_around = WITHOUT_CUDNN_ATTENTION},
    {is_fp8_attention, 91000, 91001, 0, SYMPTOM_WRONG_RESULT,
     .description = "Attention in FP8 has bugs for which TransformerEngine does not use it.",
     .source = TRANSFORMER_ENGINE "fused_attn.cpp", .work_around = WITHOUT_CUDNN_ATTENTION},
    {is_ragged_backward_with_sink, 90000, 92600, 0, SYMPTOM_ILLEGAL_ADDRESS,
     .description =
         "Attention's backward pass reads out of bounds with ragged tensors and a sink token.",
     .source = FRONTEND_GUARDS "scaled_dot_product_flash_attention.h",
     .work_around = {.general = "Pad the sequences instead of giving ragged offsets."}},
    {is_long_fp8_prefill, 92400, 92500, BLACKWELL, SYMPTOM_WRONG_RESULT,
     .description = "On Blackwell, FP8 attention over 4,096 keys or more can write half values "
                    "into a bfloat16 output, which then reads as almost zero.",
     .source = FRONTEND "pull/414", .work_around = {.general = "Ask for the output in half."}},
    {ends_inside_a_tile, 90000, 91501, 0, SYMPTOM_ILLEGAL_ADDRESS, .needs_symptom = true,
     .description = "Replayed in a CUDA graph, attention's backward pass accesses invalid memory "
                    "if the number of keys is no multiple of 128 and there is no padding mask.",
     .source = FRONTEND "releases/tag/v1.16.0", .work_around = WITH_PADDING_MASK},
    {ends_elsewhere_in_a_tile, 91400, 91501, HOPPER, SYMPTOM_NAN, .needs_symptom = true,
     .description = "On Hopper, attention's backward pass gives NaN in dQ if the number of keys is "
                    "no multiple of 64, there is no padding mask and the scores are very negative.",
     .source = FRONTEND "issues/160", .work_around = WITH_PADDING_MASK},
    {has_half_mask, 90000, 0, 0, SYMPTOM_NAN, .needs_symptom = true, FRAMEWORK_PYTORCH,
     .description =
         "PyTorch describes a float attention mask to cuDNN in the type of the query, so cuDNN "
         "reads wrong values and NaN out of it.",
     .source = PYTORCH "pull/191612",
     .work_around = {.general = "Pass `attn_mask=mask.to(query.dtype)`, or a boolean mask."}},
    {is_strided_dilated_fused_gradient, 8000, 8907, 0, SYMPTOM_WRONG_RESULT,
     .description = "A fused data gradient that is compiled at run time can give wrong results if "
                    "its convolution has both a stride and a dilation.",
     .source = ARCHIVES "cudnn-897/release-notes/index.html",
     .work_around = {.general = "Compute the data gradient in a call of its own."}},
    {is_fused_on_engine_15, 8900, 8902, PASCAL, SYMPTOM_WRONG_RESULT,
     .description = "On Pascal, engine 15 can give wrong results for a convolution that is fused "
                    "with a bias and a ReLU.",
     .source = ARCHIVES "cudnn-897/release-notes/index.html",
     .work_around = {.general = "Apply the bias and the ReLU in calls of their own."}},
    {is_persistent_rnn_gradient, 7500, 7600, 0, SYMPTOM_WRONG_RESULT,
     .description = "With the algorithm PERSIST_STATIC, some kernels for an RNN's data gradient "
                    "do not synchronise their threads correctly.",
     .source = ARCHIVES "cudnn_762/cudnn-release-notes/rel_760.html",
     .work_around = {.general = "Use CUDNN_RNN_ALGO_STANDARD."}},
    {is_half_nhwc_batch_norm, 7401, 7402, 0, SYMPTOM_WRONG_RESULT | SYMPTOM_ILLEGAL_ADDRESS,
     .description = "Batch norm in half and NHWC can access invalid memory, and gives wrong "
                    "results if N*H*W is large and odd.",
     .source = ARCHIVES "cudnn_763/cudnn-release-notes/rel_742.html",
     .work_around = {.general = "Run batch norm in NCHW or in float."}},
    {is_fused_fft, 7000, 7402, 0, SYMPTOM_WRONG_RESULT,
     .description =
         "With the FFT algorithm and a large input, a fused convolution does not apply its ReLU.",
     .source = ARCHIVES "cudnn_763/cudnn-release-notes/rel_742.html",
     .work_around = {.general = "Use another algorithm, or apply the ReLU in a call of its own."}},
};

const KnownIssue *known_issue_at(size_t index) {
    return index < COUNT_OF(issues) ? &issues[index] : NULL;
}
