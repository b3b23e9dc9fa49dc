#include "report/formats/json.h"

#include "model/calls/call_text.h"

void json_add_device(cJSON *parent, const char *key, const Device *device) {
    cJSON *object = json_add_object(parent, key);
    bool named = device->name[0] != '\0';
    json_add_text(object, "name", named ? device->name : NULL);
    json_add_integer(object, "sm", device->capability / 10);
    if (named) {
        json_add_integer(object, "multiprocessors", device->multiprocessors);
        json_add_count(object, "memory", device->memory);
        json_add_integer(object, "driver", device->driver);
    }
}

void json_add_place(cJSON *object, const CallPlace *place) {
    // An error on the console may have a line and no call.
    bool has_line = place->thread != NULL;
    bool has_call = has_line && place->number != 0;
    json_add_count_if(object, "call", has_call, place->number);
    json_add_text(object, "file", has_line ? place->thread->process->file : NULL);
    json_add_count_if(object, "line", has_line, place->line);
    json_add_count_if(object, "process", has_call, has_call ? place->thread->process->id : 0);
    json_add_count_if(object, "thread", has_call, has_call ? place->thread->id : 0);
    json_add_text(object, "function", has_call ? place->function->name : NULL);
}

void json_add_functions(cJSON *object, const Tally *functions) {
    cJSON *counts = json_add_object(object, "functions");
    for (size_t i = 0; i < functions->counts.count; i++) {
        const FunctionCount *entry = functions->counts.items[i];
        json_add_count(counts, entry->function->name, entry->count);
    }
}

void json_add_logged_machine(cJSON *object, const Environment *environment) {
    static const char *const remade[REMADE_KINDS] = {NULL, "reproduced", "failed", "described"};
    json_add_text(object, "remade", remade[environment->remade]);
    cJSON *versions = json_add_array(object, "cudnn_versions");
    for (size_t i = 0; i < environment->versions.count; i++) {
        json_add_text(versions, NULL, figure_version(environment->versions.items[i]).text);
    }
    cJSON *devices = json_add_array(object, "devices");
    for (size_t i = 0; i < environment->devices.count; i++) {
        json_add_device(devices, NULL, environment->devices.items[i]);
    }
}

void json_add_damage(cJSON *object, const Job *job) {
    cJSON *list = json_add_array(object, "damage");
    for (size_t i = 0; i < job->damage.count; i++) {
        cJSON *entry = json_add_object(list, NULL);
        json_add_text(entry, "file", job->damage.items[i].file);
        json_add_count(entry, "line", job->damage.items[i].line);
        json_add_text(entry, "message", job->damage.items[i].message);
    }
    json_add_count(object, "damage_not_listed", job->unkept_damage);
    list = json_add_array(object, "files_not_read");
    for (size_t i = 0; i < job->skipped.count; i++) {
        cJSON *entry = json_add_object(list, NULL);
        json_add_text(entry, "file", job->skipped.items[i].file);
        json_add_text(entry, "reason", job->skipped.items[i].reason);
    }
}

void json_add_integers(cJSON *parent, const char *key, Integers integers) {
    cJSON *array = json_add_array(parent, key);
    for (size_t i = 0; i < integers.count; i++) {
        json_add_integer(array, NULL, integers.items[i]);
    }
}

void json_add_choice(cJSON *object, const Choice *choice) {
    json_add_text(object, "algorithm", choice->algorithm);
    json_add_text(object, "math_type", choice->math_type);
    if (choice->has_engine) {
        json_add_integer(object, "engine", choice->engine);
    } else {
        cJSON_AddNullToObject(object, "engine");
    }
    json_add_text(object, "knobs", choice->knobs);
    if (choice->has_workspace) {
        json_add_count(object, "workspace", choice->workspace);
    } else {
        cJSON_AddNullToObject(object, "workspace");
    }
    json_add_flag_if(object, "tensor_cores", choice->tensor_cores != TENSOR_CORES_UNKNOWN,
                     choice->tensor_cores == TENSOR_CORES_YES);
}

static void add_size(cJSON *object, const char *key, int64_t size) {
    json_add_count_if(object, key, size >= 0, (uint64_t)size);
}

static void add_answer(cJSON *object, const char *key, Answer answer) {
    json_add_flag_if(object, key, answer != ANSWER_UNKNOWN, answer == ANSWER_YES);
}

static void add_attention(cJSON *parent, const AttentionSettings *attention) {
    cJSON *object = json_add_object(parent, "attention");
    add_size(object, "batch", attention->batch);
    add_size(object, "heads", attention->heads);
    add_size(object, "kv_heads", attention->kv_heads);
    add_size(object, "q_length", attention->q_length);
    add_size(object, "kv_length", attention->kv_length);
    add_size(object, "head_size", attention->head_size);
    add_answer(object, "causal", attention->causal);
    cJSON_AddBoolToObject(object, "bias", attention->bias);
    add_size(object, "window", attention->window);
    // cJSON writes NaN as null.
    cJSON_AddNumberToObject(object, "scale", attention->scale);
    cJSON_AddNumberToObject(object, "dropout", attention->dropout);
    json_add_text(object, "type", attention->type != NULL ? attention->type->name : NULL);
    json_add_text(object, "layout", attention->layout);
    add_size(object, "v_head_size", attention->v_head_size);
    add_answer(object, "windowed", attention->windowed);
    add_size(object, "right_bound", attention->right_bound);
    cJSON_AddBoolToObject(object, "bottom_right", attention->bottom_right);
    add_answer(object, "padded", attention->padded);
    add_answer(object, "ragged", attention->ragged);
    cJSON_AddBoolToObject(object, "paged", attention->paged);
    cJSON_AddBoolToObject(object, "fp8", attention->fp8);
    add_answer(object, "alibi", attention->alibi);
    cJSON_AddNumberToObject(object, "soft_cap", attention->soft_cap);
    cJSON_AddBoolToObject(object, "sink", attention->sink);
    cJSON_AddBoolToObject(object, "rope", attention->rope);
    cJSON_AddBoolToObject(object, "other_mask", attention->other_mask);
    cJSON_AddBoolToObject(object, "other_modifier", attention->other_modifier);
    cJSON_AddBoolToObject(object, "other_operations", attention->other_operations);
}

void json_add_problem(cJSON *object, const Problem *problem) {
    json_add_text(object, "kind", problem->kind);
    cJSON *tensors = json_add_array(object, "tensors");
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Tensor *shape = &problem->operands[i].shape;
        const char *layout = tensor_layout(shape);
        cJSON *tensor = json_add_object(tensors, NULL);
        json_add_text(tensor, "name", problem->operands[i].name);
        json_add_text(tensor, "type", shape->type != NULL ? shape->type->name : NULL);
        json_add_integers(tensor, "dims", shape->dims);
        json_add_integers(tensor, "strides", shape->strides);
        json_add_text(tensor, "layout", layout != NULL ? layout : "packed");
    }
    json_add_text(object, "parameters", problem->parameters);
    if (problem->norm != NULL) {
        json_add_text(object, "norm", problem->norm);
    }
    if (problem->attention != NULL) {
        add_attention(object, problem->attention);
    }
}

cJSON *json_add_operation(cJSON *array, const Operation *operation, const CallPlace *first,
                          uint64_t count) {
    cJSON *object = json_add_object(array, NULL);
    json_add_problem(object, &operation->problem);
    json_add_count(object, "count", count);
    json_add_place(object, first);
    json_add_choice(object, &operation->choice);
    return object;
}

void json_add_step_position(cJSON *object, const StepPosition *position) {
    cJSON *entry = json_add_object(object, "position");
    Text text = {0};
    step_position_format(&text, position);
    json_add_text(entry, "message", text_string(&text));
    text_free(&text);
    cJSON_AddBoolToObject(entry, "trial", position->is_trial);
    json_add_count_if(entry, "index", position->index > 0, position->index);
    json_add_count_if(entry, "total", position->total > 0, position->total);
    json_add_text(entry, "pass", pass_name(position->pass));
    json_add_count_if(entry, "step", position->step > 0, position->step);
}

void json_add_preparation(cJSON *object, const char *operation, uint64_t call, bool is_shown) {
    cJSON *entry = json_add_object(object, "prepares");
    json_add_text(entry, "description", operation);
    json_add_count(entry, "call", call);
    json_add_text(entry, "certainty", is_shown ? "shown" : "suspected");
}
