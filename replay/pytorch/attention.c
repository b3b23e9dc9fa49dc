#include <inttypes.h>
#include <math.h>

#include "replay/data/attention.h"
#include "replay/data/scales.h"
#include "replay/pytorch/operations.h"
#include "replay/pytorch/ragged.h"

enum { ATTENTION_DIMS = 4 };

typedef struct {
    Translator *translator;
    const AttentionSettings *settings;
    bool is_ragged;
    Integers q_lengths, kv_lengths; // of ragged sequences
    const char *scale;
} AttentionWriter;

static const char *unsupported_feature(const Attention *attention) {
    const AttentionSettings *settings = &attention->settings;
    bool is_ragged = settings->ragged == ANSWER_YES;
    const struct {
        bool is_there;
        const char *name;
    } features[] = {
        {settings->fp8, "FP8"},
        {settings->paged, "a paged cache"},
        {settings->ragged == ANSWER_UNKNOWN, "tensors that may be ragged"},
        {settings->padded != ANSWER_NO && !is_ragged, "sequence lengths in padded tensors"},
        {settings->padded != ANSWER_YES && is_ragged, "ragged tensors without lengths"},
        {settings->bias && is_ragged, "a bias with ragged tensors"},
        // PyTorch 2.11 gives such a call the head size in place of the greatest length.
        {is_ragged && settings->is_backward &&
             (settings->q_length != settings->head_size ||
              settings->kv_length != settings->head_size),
         "a ragged backward pass of this length"},
        {settings->alibi != ANSWER_NO, "ALiBi"},
        {settings->windowed != ANSWER_NO, "a sliding window"},
        {settings->causal == ANSWER_UNKNOWN, "a mask that the log does not describe"},
        {settings->right_bound > 0, "a right bound"},
        {settings->bottom_right && (is_ragged || settings->q_length != settings->kv_length),
         "a causal mask from the bottom right"},
        {settings->sink, "a sink"},
        {settings->rope, "rotary embeddings"},
        {settings->soft_cap != 0, "a soft cap"},
        {settings->given_dropout_mask, "a given dropout mask"},
        {!(settings->dropout >= 0 && settings->dropout < 1), "an unknown rate of dropout"},
        {attention->has[ATTENTION_DBIAS], "the gradient of the bias"},
        {attention->has[ATTENTION_BLOCK_MASK] || settings->other_mask, "a mask of its own making"},
        {settings->other_modifier || settings->other_operations, "further operations"},
    };
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        if (features[i].is_there) {
            return features[i].name;
        }
    }
    return NULL;
}

static Integers swap_last_two(Integers integers, Arena *arena) {
    int64_t *items = ARENA_NEW(arena, int64_t, ATTENTION_DIMS);
    for (size_t i = 0; i < ATTENTION_DIMS; i++) {
        items[i] = integers.items[i < 2 ? i : 5 - i];
    }
    return (Integers){items, ATTENTION_DIMS};
}

// Makes a tensor of batch, heads, rows and columns. Only the mask may have 1 for any of them.
static bool write_tensor(const AttentionWriter *writer, const char *variable, AttentionTensor role,
                         const int64_t dims[ATTENTION_DIMS]) {
    Translator *translator = writer->translator;
    const CallValues *values = &translator->computation->values;
    const AttentionSettings *settings = &values->attention->settings;
    const GraphTensor *tensor = attention_tensor(values->attention, values->graph, role);
    const char *name = attention_tensor_name(role);
    if (tensor == NULL || tensor->shape.dims.count != ATTENTION_DIMS) {
        return translator_refuse(translator, "the log does not show its %s in four dimensions",
                                 name);
    }
    TorchInput input = input_of_graph(translator, tensor);
    if (attention_is_transposed(values, role)) {
        input.shape.dims = swap_last_two(input.shape.dims, translator->arena);
        input.shape.strides = swap_last_two(input.shape.strides, translator->arena);
    }
    bool is_mask = role == ATTENTION_BIAS;
    bool fits = (tensor->ragged_offsets != NULL) == writer->is_ragged &&
                input.shape.type == settings->type &&
                (is_mask || input.shape.strides.items[3] == 1);
    for (size_t i = 0; i < ATTENTION_DIMS; i++) {
        fits &= input.shape.dims.items[i] == dims[i] || (is_mask && input.shape.dims.items[i] == 1);
    }
    if (!fits) {
        return translator_refuse(translator, "PyTorch gives %s another type, shape or layout",
                                 name);
    }
    bool has_keys = role == ATTENTION_K || role == ATTENTION_V;
    if (writer->is_ragged &&
        !ragged_view(translator, tensor, has_keys ? writer->kv_lengths : writer->q_lengths,
                     &input)) {
        return false;
    }
    bool is_leaf = settings->is_backward && !is_mask && role != ATTENTION_DO;
    // A forward and a backward graph may differ in the strides of dimensions of size 1.
    translator->result.key = role != ATTENTION_DO
                                 ? tensor_hash(translator->result.key, &input.shape)
                                 : translator->result.key;
    return input_write(translator, variable, input, is_leaf ? ".requires_grad_()" : "");
}

static bool write_inputs(const AttentionWriter *writer) {
    const AttentionSettings *s = writer->settings;
    return write_tensor(writer, "q", ATTENTION_Q,
                        (int64_t[]){s->batch, s->heads, s->q_length, s->head_size}) &&
           write_tensor(writer, "k", ATTENTION_K,
                        (int64_t[]){s->batch, s->kv_heads, s->kv_length, s->head_size}) &&
           write_tensor(writer, "v", ATTENTION_V,
                        (int64_t[]){s->batch, s->kv_heads, s->kv_length, s->v_head_size}) &&
           (!s->bias || write_tensor(writer, "mask", ATTENTION_BIAS,
                                     (int64_t[]){s->batch, s->heads, s->q_length, s->kv_length})) &&
           (!s->is_backward ||
            write_tensor(writer, "dout", ATTENTION_DO,
                         (int64_t[]){s->batch, s->heads, s->q_length, s->v_head_size}));
}

// Whether the heads and the rows of two tensors lie in the same order.
static bool have_one_order(const GraphTensor *a, const GraphTensor *b) {
    if (a == NULL || b == NULL || b->shape.dims.count != ATTENTION_DIMS) {
        return true;
    }
    const int64_t *dims = a->shape.dims.items;
    const int64_t *first = a->shape.strides.items;
    const int64_t *second = b->shape.strides.items;
    return dims[1] == 1 || dims[2] == 1 || (first[1] < first[2]) == (second[1] < second[2]);
}

// The forward pass of a backward call has to cover every sequence, whatever length that call has.
static int64_t greatest_length(const AttentionWriter *writer, Integers lengths, int64_t logged) {
    int64_t greatest = logged;
    for (size_t i = 0; writer->settings->is_backward && i < lengths.count; i++) {
        greatest = lengths.items[i] > greatest ? lengths.items[i] : greatest;
    }
    return greatest;
}

static void write_call(const AttentionWriter *writer) {
    Translator *translator = writer->translator;
    const AttentionSettings *settings = writer->settings;
    const CallValues *values = &translator->computation->values;
    Arena *arena = translator->arena;
    if (isnan(settings->scale)) {
        translator_line(translator, "# The log does not hold the scale.");
    }
    if (!have_one_order(attention_tensor(values->attention, values->graph, ATTENTION_Q),
                        attention_tensor(values->attention, values->graph, ATTENTION_O))) {
        translator_line(translator, "# PyTorch gives O the layout of Q, but the log has another.");
    }
    if (settings->is_backward && translator->loaded != NULL) {
        translator_line(translator, "# The forward pass makes O and the statistics again.");
    }
    const char *sequences = "";
    if (writer->is_ragged) {
        ragged_write_lengths(translator, "q", writer->q_lengths);
        ragged_write_lengths(translator, "k", writer->kv_lengths);
        sequences = arena_printf(arena, "q_starts, k_starts, %" PRId64 ", %" PRId64 ", ",
                                 greatest_length(writer, writer->q_lengths, settings->q_length),
                                 greatest_length(writer, writer->kv_lengths, settings->kv_length));
    }
    const char *call = arena_printf(
        arena, "out = attention(q, k, v, %s, %scompute_log_sumexp=%s, %s%sscale=%s)[0]",
        settings->bias ? "mask" : "None", sequences,
        python_bool(settings->is_backward || values->attention->has[ATTENTION_STATS]),
        settings->dropout > 0
            ? arena_printf(arena, "dropout_p=%s, ", python_real(arena, settings->dropout, true))
            : "",
        settings->causal == ANSWER_YES ? "is_causal=True, " : "", writer->scale);
    translator->result.key = hash_slice(translator->result.key, slice_of(call));
    translator->result.is_backward = settings->is_backward;
    translator_line(translator, "attention = torch.ops.aten.%s",
                    writer->is_ragged ? "_cudnn_attention_forward"
                                      : "_scaled_dot_product_cudnn_attention");
    translator_line(translator, "%s", call);
    if (settings->is_backward) {
        translator_line(translator, "dq, dk, dv = torch.autograd.grad(out, (q, k, v), dout)");
    }
}

static void write_reference(const AttentionWriter *writer) {
    Translator *translator = writer->translator;
    const AttentionSettings *settings = writer->settings;
    bool is_causal = settings->causal == ANSWER_YES;
    double scores = (double)settings->batch * (double)settings->heads * (double)settings->q_length *
                    (double)settings->kv_length;
    translator->result.needs |= NEEDS_FUNCTIONAL | NEEDS_SDPA_KERNEL;
    translator_begin_reference(translator, "sdpa_kernel(SDPBackend.MATH)", 4 * 8 * scores);
    if (is_causal && settings->bias) {
        translator_line(translator, "later = torch.ones(q.size(2), k.size(2)).triu(1).bool()");
        translator_line(translator, "mask = mask.masked_fill(later, -torch.inf)");
    }
    const char *options = arena_printf(
        translator->arena, "%sscale=%s%s",
        settings->bias ? "mask.double(), "
        : is_causal    ? "is_causal=True, "
                       : "",
        writer->scale, settings->heads != settings->kv_heads ? ", enable_gqa=True" : "");
    if (writer->is_ragged) {
        ragged_write_reference(translator, options);
    } else {
        translator_line(
            translator,
            "expected = F.scaled_dot_product_attention(q.double(), k.double(), v.double(), %s)",
            options);
    }
    if (settings->is_backward) {
        translator_line(translator,
                        "gradients = torch.autograd.grad(expected, (q, k, v), dout.double())");
    }
    translator_end_reference(translator);
}

// A row of the scores' gradient adds up to 0, so dQ and dK can be far smaller than their terms.
// Those terms are about as large as dV times V, times K or Q.
static void compare_gradients(Translator *translator, const AttentionSettings *settings,
                              double scale, double tolerance) {
    double keys_per_query = fmax(1, (double)settings->kv_length / (double)settings->q_length);
    double factor = fabs(scale) * sqrt((double)settings->v_head_size * keys_per_query);
    translator_line(translator, "terms = %sgradients[2].abs().max() * v.double().std()",
                    fabs(factor - 1) > 0.01 ? arena_printf(translator->arena, "%.3g * ", factor)
                                            : "");
    translator_compare(translator, "dq", "dq", "gradients[0]", tolerance, "terms * k.abs().max()");
    translator_compare(translator, "dk", "dk", "gradients[1]", tolerance, "terms * q.abs().max()");
    translator_compare(translator, "dv", "dv", "gradients[2]", tolerance, NULL);
}

bool translate_attention(Translator *translator) {
    const CallValues *values = &translator->computation->values;
    const AttentionSettings *settings = &values->attention->settings;
    const char *feature = unsupported_feature(values->attention);
    if (feature != NULL) {
        return translator_refuse(translator, "PyTorch's attention cannot ask cuDNN for %s",
                                 feature);
    }
    if (torch_type(settings->type) == NULL || settings->type->bits != 16) {
        return translator_refuse(translator,
                                 "PyTorch gives cuDNN only half and bfloat16 attention");
    }
    double scale = settings->scale;
    if (isnan(scale)) {
        bool is_replayed = translator->recipe->buffer_count > 0;
        scale =
            is_replayed ? attention_replayed_scale(values) : 1 / sqrt((double)settings->head_size);
    }
    AttentionWriter writer = {translator, settings, settings->ragged == ANSWER_YES,
                              .scale = python_real(translator->arena, scale, true)};
    if ((writer.is_ragged &&
         (!ragged_lengths(translator, ATTENTION_Q_LENGTHS, &writer.q_lengths) ||
          !ragged_lengths(translator, ATTENTION_KV_LENGTHS, &writer.kv_lengths))) ||
        !write_inputs(&writer)) {
        return false;
    }
    write_call(&writer);
    if (settings->dropout > 0) {
        translator->result.needs |= NEEDS_SEED;
        translator_line(translator,
                        "# Only cuDNN knows what it dropped, so there is no reference.");
        translator_check_finite(translator, settings->is_backward ? "(out, dq, dk, dv)" : "[out]");
        return true;
    }
    double tolerance = torch_type(settings->type)->tolerance;
    write_reference(&writer);
    translator_compare(translator, "out", "out", "expected", tolerance, NULL);
    if (settings->is_backward) {
        compare_gradients(translator, settings, scale, tolerance);
    }
    return true;
}
