#include "model/patterns/attention_recognise.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "model/patterns/attention_composed.h"
#include "model/patterns/attention_masks.h"
#include "model/patterns/attention_operation.h"

static bool match_graph(AttentionMatch *match, int *operation) {
    const Graph *graph = match->wiring->graph;
    const GraphNode *single = NULL;
    size_t singles = 0;
    bool has_products = false;
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        has_products |= node_has_flag(node, OPERATION_PRODUCT);
        if (node_has_flag(node, OPERATION_ATTENTION)) {
            single = node;
            singles++;
        }
    }
    if (single == NULL) {
        return has_products && attention_match_composed(match);
    }
    *operation = single->number;
    return singles == 1 && !has_products && attention_match_operation(match, single);
}

// Dimensions of size 1 fit anywhere, so the usual layouts come first.
static const char *layout_of(const Wire *queries) {
    static const char *const layouts[] = {"BHSD", "BSHD", "SBHD", "SHBD", "HBSD", "HSBD"};
    static const char axes[] = "BHSD";
    if (queries == NULL || queries->tensor->shape.dims.count != 4) {
        return NULL;
    }
    const Tensor *shape = &queries->tensor->shape;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        int64_t outer = INT64_MAX;
        bool fits = true;
        for (const char *letter = layouts[i]; *letter != '\0'; letter++) {
            ptrdiff_t axis = strchr(axes, *letter) - axes;
            if (shape->dims.items[axis] != 1) {
                fits &= shape->strides.items[axis] <= outer;
                outer = shape->strides.items[axis];
            }
        }
        if (fits) {
            return layouts[i];
        }
    }
    return NULL;
}

static void read_raggedness(AttentionMatch *match) {
    // The text tree does not say whether a tensor is ragged.
    match->settings.ragged = match->wiring->graph->from_json ? ANSWER_NO : ANSWER_UNKNOWN;
    for (AttentionTensor role = ATTENTION_Q; role <= ATTENTION_DV; role++) {
        const Wire *wire = match->tensors[role];
        if (wire != NULL && wire->tensor->ragged_offsets != NULL) {
            match->settings.ragged = ANSWER_YES;
            match_name(match, ATTENTION_Q_OFFSETS + role,
                       wiring_find(match->wiring, wire->tensor->ragged_offsets->uid));
        }
    }
}

// The number with the fewest digits that is within `error` of the value. NaN if it is not finite.
static double shortest_decimal(double value, double error) {
    double power = 1;
    for (int decimals = 0; isfinite(value) && decimals <= DBL_DIG; decimals++) {
        double rounded = round(value * power) / power;
        if (fabs(rounded - value) <= error) {
            return rounded;
        }
        power *= 10;
    }
    return isfinite(value) ? value : NAN;
}

static double shortest_float(double value) {
    float magnitude = fabs(value) < FLT_MAX ? fabsf((float)value) : 0;
    return shortest_decimal(value, (magnitude - nextafterf(magnitude, 0)) / 2.0);
}

static void conclude(AttentionMatch *match, bool is_composed) {
    AttentionSettings *settings = &match->settings;
    masks_conclude(match);
    read_raggedness(match);
    settings->layout = layout_of(match->tensors[ATTENTION_Q]);
    settings->sink = match->tensors[ATTENTION_SINK] != NULL;
    settings->paged = match->tensors[ATTENTION_K_PAGE_TABLE] != NULL ||
                      match->tensors[ATTENTION_V_PAGE_TABLE] != NULL;
    settings->scale = shortest_float(settings->scale);
    settings->soft_cap = shortest_float(settings->soft_cap);
    // A composed graph has the probability of keeping, which may have been rounded to a float.
    settings->dropout = is_composed ? shortest_decimal(settings->dropout, FLT_EPSILON / 2)
                                    : shortest_float(settings->dropout);
}

const Attention *attention_recognise(Wiring *wiring, Arena *arena) {
    AttentionMatch match = {.wiring = wiring, .settings = attention_plain_settings()};
    match.settings.scale = 1;
    int operation = 0;
    if (!match_graph(&match, &operation)) {
        return NULL;
    }
    conclude(&match, operation == 0);
    Attention *attention = ARENA_NEW(arena, Attention, 1);
    attention->settings = match.settings;
    attention->operation = operation;
    for (size_t role = 0; role < ATTENTION_TENSORS; role++) {
        attention->has[role] = match.tensors[role] != NULL;
        attention->uids[role] = attention->has[role] ? match.tensors[role]->tensor->uid : 0;
    }
    return attention;
}
