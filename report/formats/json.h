// The parts of the JSON output that several commands share. docs/commands.md lists the keys.
#pragma once

#include "analysis/summary/steps.h"
#include "analysis/summary/tally.h"
#include "base/json.h"
#include "model/job/job.h"

void json_add_integers(cJSON *parent, const char *key, Integers integers);
void json_add_device(cJSON *parent, const char *key, const Device *device);

// "call", "file", "line", "process", "thread" and "function"; all null for a place without a
// thread.
void json_add_place(cJSON *object, const CallPlace *place);
void json_add_functions(cJSON *object, const Tally *functions);
// "remade", "cudnn_versions" and "devices".
void json_add_logged_machine(cJSON *object, const Environment *environment);
// "damage" and "damage_not_listed".
void json_add_damage(cJSON *object, const Job *job);
void json_add_problem(cJSON *object, const Problem *problem);
void json_add_choice(cJSON *object, const Choice *choice);
// An entry of an "operations" array; the caller may add to it.
cJSON *json_add_operation(cJSON *array, const Operation *operation, const CallPlace *first,
                          uint64_t count);
// "position".
void json_add_step_position(cJSON *object, const StepPosition *position);
// "prepares". `call` is the number of the call that names the operation.
void json_add_preparation(cJSON *object, const char *operation, uint64_t call, bool is_shown);
