#include "model/computation/describe_attention.h"

#include <inttypes.h>
#include <math.h>

static void add_sizes(Description *description, const AttentionSettings *settings) {
    if (settings->batch >= 0) {
        description_add(description, "batch %" PRId64, settings->batch);
    }
    if (settings->heads >= 0) {
        description_add(description, "%" PRId64 " head%s", settings->heads,
                        plural((uint64_t)settings->heads));
    }
    if (settings->kv_heads >= 0 && settings->kv_heads != settings->heads) {
        description_add(description, "%" PRId64 " key/value head%s", settings->kv_heads,
                        plural((uint64_t)settings->kv_heads));
    }
    if (settings->q_length >= 0 && settings->kv_length >= 0) {
        description_add(description, "%" PRId64 " quer%s x %" PRId64 " key%s", settings->q_length,
                        settings->q_length == 1 ? "y" : "ies", settings->kv_length,
                        plural((uint64_t)settings->kv_length));
    }
    if (settings->head_size >= 0) {
        description_add(description, "head size %" PRId64, settings->head_size);
    }
    if (settings->v_head_size >= 0 && settings->v_head_size != settings->head_size) {
        description_add(description, "value head size %" PRId64, settings->v_head_size);
    }
}

static void add_if(Description *description, bool is_so, const char *words) {
    if (is_so) {
        description_add(description, "%s", words);
    }
}

static void add_masks(Description *description, const AttentionSettings *settings) {
    add_if(description, settings->causal == ANSWER_YES, "causal");
    if (settings->window >= 0) {
        description_add(description, "window %" PRId64, settings->window);
    } else {
        add_if(description, settings->windowed == ANSWER_YES, "window of unknown size");
    }
    if (settings->right_bound > 0) {
        description_add(description, "sees %" PRId64 " key%s ahead", settings->right_bound,
                        plural((uint64_t)settings->right_bound));
    }
    add_if(description, settings->bottom_right, "aligned bottom right");
    add_if(description, settings->padded == ANSWER_YES, "padded");
    add_if(description, settings->bias, "added bias or mask");
    add_if(description, settings->other_mask, "other mask");
}

static void add_modifiers(Description *description, const AttentionSettings *settings) {
    add_if(description, settings->alibi == ANSWER_YES, "ALiBi");
    add_if(description, settings->alibi == ANSWER_UNKNOWN, "position bias");
    if (isnan(settings->soft_cap)) {
        description_add(description, "soft cap");
    } else if (settings->soft_cap != 0) {
        description_add(description, "soft cap %.9g", settings->soft_cap);
    }
    add_if(description, settings->sink, "sink");
    add_if(description, settings->rope, "RoPE");
    add_if(description, settings->other_modifier, "other score modifier");
    add_if(description, settings->other_operations, "other fused operations");
}

void describe_attention(Description *description, const AttentionSettings *settings) {
    add_sizes(description, settings);
    if (settings->layout != NULL && strcmp(settings->layout, "BHSD") != 0) {
        description_add(description, "%s", settings->layout);
    }
    add_if(description, settings->ragged == ANSWER_YES, "ragged");
    add_if(description, settings->paged, "paged");
    add_masks(description, settings);
    add_modifiers(description, settings);
    // The usual scale, one over the square root of the head size, is left out.
    if (isnan(settings->scale)) {
        description_add(description, "unknown scale");
    } else if (!(fabs(settings->scale * sqrt((double)settings->head_size) - 1) < 1e-5)) {
        description_add(description, "scale %.9g", settings->scale);
    }
    if (settings->dropout > 0) {
        description_add(description, "dropout %.9g", settings->dropout);
    }
    add_if(description, settings->given_dropout_mask, "dropout by a given mask");
    AttentionSettings *kept = ARENA_NEW(description->arena, AttentionSettings, 1);
    *kept = *settings;
    description->problem.attention = kept;
    description->problem.parameters_give_sizes = true;
}

// A projection size of 0 means that there is no projection.
static int64_t projected_size(const Argument *attention, const char *projected, const char *given) {
    int64_t size = integer_at(attention, projected, 0);
    return size > 0 ? size : integer_at(attention, given, SIZE_UNKNOWN);
}

typedef struct {
    int64_t batch, beam, length;
    bool is_padded;
} Sequences;

static Sequences read_sequences(const Argument *descriptor, Arena *arena) {
    Tensor shape;
    if (descriptor == NULL || !tensor_of_descriptor(descriptor, arena, &shape) ||
        shape.dims.count != 4) {
        return (Sequences){SIZE_UNKNOWN, SIZE_UNKNOWN, SIZE_UNKNOWN, false};
    }
    const int64_t *dims = shape.dims.items;
    return (Sequences){dims[0], dims[1], dims[2],
                       !integers_all_are(integers_at(descriptor, "seqLengthArray"), dims[2])};
}

bool describe_legacy_attention(Description *description, const CallValues *values) {
    const Argument *attention = argument_child(values->arguments, "attnDesc");
    if (integer_at(attention, "nHeads", 0) <= 0) {
        return false;
    }
    Arena *arena = description->arena;
    Sequences queries = read_sequences(argument_child(values->arguments, "qDesc|dqDesc"), arena);
    Sequences keys = read_sequences(argument_child(values->arguments, "kDesc|dkDesc"), arena);
    AttentionSettings settings = attention_plain_settings();
    settings.is_backward = argument_child(values->arguments, "doDesc") != NULL;
    settings.type = api_data_type(integer_at(attention, "dataType", -1));
    settings.batch = queries.batch;
    settings.heads = integer_at(attention, "nHeads", 0);
    // Without a projection, every head reads the same keys.
    settings.kv_heads = integer_at(attention, "kProjSize", 0) > 0 ? settings.heads : 1;
    settings.q_length = queries.length;
    settings.kv_length = keys.length;
    settings.head_size = projected_size(attention, "qProjSize", "qSize");
    settings.v_head_size = projected_size(attention, "vProjSize", "vSize");
    settings.scale = real_at(attention, "smScaler", NAN);
    settings.dropout = real_at(attention, "attnDropoutDesc.dropout", 0);
    settings.padded = queries.is_padded || keys.is_padded ? ANSWER_YES : ANSWER_NO;
    // The mask is in two host arrays, whose contents are not logged.
    settings.causal = settings.windowed = ANSWER_UNKNOWN;
    describe_attention(description, &settings);

    if (queries.beam > 1) {
        description_add(description, "beam %" PRId64, queries.beam);
    }
    if (integer_at(attention, "qProjSize", 0) > 0) {
        description_add(description, "projected from %" PRId64, integer_at(attention, "qSize", 0));
    }
    if (integer_at(attention, "oProjSize", 0) > 0) {
        description_add(description, "output size %" PRId64, integer_at(attention, "oProjSize", 0));
    }
    if (real_at(attention, "postDropoutDesc.dropout", 0) > 0) {
        description_add(description, "output dropout %g",
                        real_at(attention, "postDropoutDesc.dropout", 0));
    }
    if (integer_at(values->arguments, "currIdx", -1) >= 0) {
        description_add(description, "only query %" PRId64,
                        integer_at(values->arguments, "currIdx", -1));
    }
    return true;
}
