#include "replay/sweep/errata_rules.h"

#include <inttypes.h>

#include "base/json.h"

static const BackendAttribute *attribute_of(const BackendDescriptor *descriptor, int id) {
    for (size_t i = 0; i < descriptor->attribute_count; i++) {
        if (descriptor->attributes[i].id == id) {
            return &descriptor->attributes[i];
        }
    }
    return NULL;
}

static const char *convolution_tag(int type) {
    return type == API_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR           ? "ConvFwd"
           : type == API_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR   ? "ConvBwdData"
           : type == API_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR ? "ConvBwdFilter"
                                                                                  : NULL;
}

typedef struct {
    int32_t mode;
    const char *text, *older;
} PointwiseTag;

// These are the operations that the frameworks fuse into a convolution.
static const PointwiseTag *pointwise_tag(const BackendPlan *plan,
                                         const BackendDescriptor *operation) {
    static const PointwiseTag tags[] = {
        {API_POINTWISE_ADD, "ADD", "Add"},
        {API_POINTWISE_MUL, "MUL", "Mul"},
        {API_POINTWISE_IDENTITY, "IDENTITY", "Identity"},
        {API_POINTWISE_RELU_FWD, "RELU_FWD", "ReluFwd"},
        {API_POINTWISE_ELU_FWD, "ELU_FWD", "EluFwd"},
        {API_POINTWISE_TANH_FWD, "TANH_FWD", "TanhFwd"},
        {API_POINTWISE_SIGMOID_FWD, "SIGMOID_FWD", "SigmoidFwd"},
    };
    const BackendAttribute *inner =
        attribute_of(operation, API_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
    const BackendAttribute *mode =
        inner != NULL
            ? attribute_of(&plan->descriptors[inner->children[0]], API_ATTR_POINTWISE_MODE)
            : NULL;
    for (size_t i = 0; mode != NULL && i < COUNT_OF(tags); i++) {
        if (memcmp(mode->data, &tags[i].mode, sizeof tags[i].mode) == 0) {
            return &tags[i];
        }
    }
    return NULL;
}

// False if there is no room for it.
static bool append(char *tag, size_t room, const char *part) {
    size_t size = strlen(tag);
    return (size_t)snprintf(tag + size, room - size, "%s%s", size > 0 ? "_" : "", part) <
           room - size;
}

ErrataTag errata_tag(const BackendPlan *plan) {
    const BackendAttribute *operations =
        plan->count > 0
            ? attribute_of(&plan->descriptors[plan->graph_index], API_ATTR_OPERATIONGRAPH_OPS)
            : NULL;
    ErrataTag tag = {0};
    for (int64_t i = 0; operations != NULL && i < operations->count; i++) {
        const BackendDescriptor *operation = &plan->descriptors[operations->children[i]];
        const PointwiseTag *fused = i > 0 ? pointwise_tag(plan, operation) : NULL;
        const char *part = i == 0          ? convolution_tag(operation->type)
                           : fused != NULL ? fused->text
                                           : NULL;
        if (part == NULL || !append(tag.text, sizeof tag.text, part) ||
            !append(tag.older, sizeof tag.older, fused != NULL ? fused->older : part)) {
            return (ErrataTag){0};
        }
    }
    return tag;
}

// These are the rules of PyTorch 2.11.
void errata_add_pytorch_rules(ErrataRules *rules) {
    VECTOR_PUSH(rules, ((ErrataRule){{"ConvFwd", "ConvFwd"}, 23, 90800, .end_version = 91500}));
    VECTOR_PUSH(rules, ((ErrataRule){{"ConvBwdData", "ConvBwdData"}, 23, .first_version = 8000}));
}

// The range is tested against the cuDNN that the framework was compiled with, which may be older
// than the one that it runs with. A later release may number its engines differently.
void errata_add_rule(ErrataRules *rules, ErrataTag tag, const Measured *cause, uint64_t version) {
    uint64_t major = version >= 90000 ? 10000 : 1000;
    VECTOR_PUSH(rules, ((ErrataRule){tag, cause->measurement.engine, version / major * major,
                                     version / 100 * 100 + 100, cause}));
}

bool errata_rule_blocks(const ErrataRule *rule, const ErrataTag *tag, int64_t engine,
                        uint64_t version) {
    return rule->engine == engine && strcmp(rule->tag.text, tag->text) == 0 &&
           version >= rule->first_version &&
           (rule->end_version == 0 || version < rule->end_version);
}

void errata_rule_explain(Text *text, const ErrataRule *rule) {
    const Measured *cause = rule->cause;
    if (cause == NULL) {
        text_add(text, "PyTorch has this rule built in for 3D convolutions, and drops it when it "
                       "is given a file");
        return;
    }
    const Measurement *trial = &cause->measurement;
    text_printf(text, "%s call %" PRIu64 " it ", trial->is_logged ? "in" : "as a choice for",
                cause->place.number);
    if (trial->outcome == ATTEMPT_STATUS) {
        text_printf(text, "returned %s", trial->status);
    } else if (trial->outcome == ATTEMPT_NOT_MADE) {
        text_printf(text, "could not be checked here, because %s", trial->detail);
    } else if (trial->outcome != ATTEMPT_SUCCEEDED) {
        text_add(text, trial->detail);
    } else {
        text_printf(text, "failed %s, though it passed in the sweep",
                    cause->failed_in_log ? "for the sender" : "in the replay");
    }
}

static void add_rule(cJSON *list, const ErrataRule *rule, const char *tag) {
    cJSON *object = json_add_object(list, NULL);
    Text text = {0};
    text_printf(&text, "%s_%s_eng%" PRId64, rule->cause != NULL ? "cudnnlog" : "pytorch", tag,
                rule->engine);
    json_add_text(object, "rule_id", text_string(&text));
    json_add_text(object, "operation", tag);
    json_add_integer(object, "engine", rule->engine);
    json_add_count(object, "cudnn_version_start", rule->first_version);
    json_add_integer(object, "cudnn_version_end",
                     rule->end_version != 0 ? (int64_t)rule->end_version : -1);
    text_clear(&text);
    errata_rule_explain(&text, rule);
    json_add_text(object, "reason", text_string(&text));
    text_free(&text);
}

void errata_write_file(FILE *out, const ErrataRules *rules) {
    cJSON *document = cJSON_CreateObject();
    json_add_count(document, "version", 1);
    cJSON *list = json_add_array(document, "rules");
    for (size_t i = 0; i < rules->count; i++) {
        const ErrataRule *rule = &rules->items[i];
        add_rule(list, rule, rule->tag.text);
        if (strcmp(rule->tag.older, rule->tag.text) != 0) {
            add_rule(list, rule, rule->tag.older);
        }
    }
    json_write(out, document, false);
}
