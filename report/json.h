// Building blocks of the JSON output. docs/json.md lists the keys.
#pragma once

#include <cjson/cJSON.h>
#include <stdio.h>

#include "analysis/tally.h"
#include "model/job.h"

// An object with "schema": 1.
cJSON *json_document(void);
// Prints it, and frees it.
void json_write(FILE *out, cJSON *document, bool on_one_line);

// Each adds a member to an object, or with a NULL key an item to an array.
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_array(cJSON *parent, const char *key);
void json_add_count(cJSON *parent, const char *key, uint64_t count);
void json_add_count_if(cJSON *parent, const char *key, bool known, uint64_t count); // else null
void json_add_integers(cJSON *parent, const char *key, Integers integers);
// Control characters and broken UTF-8 become \xNN.
void json_add_slice(cJSON *parent, const char *key, Slice text);
// NULL gives null.
void json_add_text(cJSON *parent, const char *key, const char *text);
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
