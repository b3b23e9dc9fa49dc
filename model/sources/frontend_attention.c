#include "model/sources/frontend_attention.h"

#include <math.h>
#include <stdio.h>

#include "model/patterns/attention_recognise.h"
#include "model/patterns/tensor_names.h"
#include "model/sources/frontend_tensors.h"

static bool is_set(const LoggedJson *node, const char *name) {
    return slice_is(frontend_text(node, name), "true");
}

// The shortest decimal that gives the same float.
static double as_written(double value) {
    char digits[32];
    double read = value;
    for (int precision = 1; precision <= 9 && isfinite(value); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (slice_to_double(slice_of(digits), &read) && (float)read == (float)value) {
            break;
        }
    }
    return read;
}

// Older versions have flags for the causal masks, and newer ones have bounds.
static void read_masks(const LoggedJson *node, AttentionSettings *settings) {
    bool bottom_right = is_set(node, "causal_mask_bottom_right");
    settings->right_bound = is_set(node, "causal_mask") || bottom_right ? 0 : SIZE_UNKNOWN;
    logged_json_integer(frontend_member(node, "right_bound"), &settings->right_bound);
    logged_json_integer(frontend_member(node, "sliding_window_length"), &settings->window);
    logged_json_integer(frontend_member(node, "left_bound"), &settings->window);
    settings->causal = settings->right_bound == 0 ? ANSWER_YES : ANSWER_NO;
    settings->windowed = settings->window >= 0 ? ANSWER_YES : ANSWER_NO;
    settings->bottom_right =
        (settings->right_bound >= 0 || settings->window >= 0) &&
        (bottom_right || slice_is(frontend_text(node, "diagonal_alignment"), "BOTTOM_RIGHT"));
    settings->padded = is_set(node, "padding_mask") ? ANSWER_YES : ANSWER_NO;
    settings->alibi = is_set(node, "alibi_mask") ? ANSWER_YES : ANSWER_NO;
}

static void read_settings(const LoggedJson *node, AttentionSettings *settings) {
    const LoggedJson *inputs = frontend_member(node, "inputs");
    double value = 0;
    read_masks(node, settings);
    if (frontend_real(frontend_member(node, "attn_scale_value"), &value)) {
        settings->scale = as_written(value);
    }
    if (frontend_real(frontend_member(node, "dropout_probability"), &value)) {
        settings->dropout = as_written(value);
    }
    settings->bias = frontend_member(inputs, "Bias") != NULL;
    settings->sink = frontend_member(inputs, "SINK_TOKEN") != NULL;
    settings->given_dropout_mask = frontend_member(inputs, "Dropout_mask") != NULL;
    settings->dropout = settings->given_dropout_mask ? NAN : settings->dropout;
}

void frontend_attention_read(const LoggedJson *node, const GraphTensor *bias, CallValues *values,
                             Arena *arena) {
    Wiring wiring = wiring_of(values->graph);
    const Attention *recognised = attention_recognise(&wiring, arena);
    if (recognised != NULL) {
        Attention *attention = ARENA_NEW(arena, Attention, 1);
        *attention = *recognised;
        read_settings(node, &attention->settings);
        if (bias != NULL) {
            attention->has[ATTENTION_BIAS] = true;
            attention->uids[ATTENTION_BIAS] = bias->uid;
        }
        values->attention = attention;
        values->tensor_names = tensor_names_of(&wiring, attention, arena);
    }
    wiring_free(&wiring);
}
