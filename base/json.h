// Builds JSON documents whose integers are exact and whose texts are printable.
#pragma once

#include <cjson/cJSON.h>
#include <stdio.h>

#include "base/text.h"

// An object with "schema": 1.
cJSON *json_document(void);
// Prints it, and frees it.
void json_write(FILE *out, cJSON *document, bool on_one_line);

// Adds the members of an object on one line, without braces, and frees the object. A comma joins
// them to any text that is there.
void json_format_members(Text *out, cJSON *object);

// An array that is too long to build whole. `add_item` adds its item number `index` to `array`.
typedef struct {
    const char *key;
    size_t count;
    void (*add_item)(cJSON *array, const void *context, size_t index);
    const void *context;
} JsonList;

// Prints the document with these arrays as its last members, and frees it.
void json_write_with_lists(FILE *out, cJSON *document, const JsonList *lists, size_t list_count);

// Each adds a member to an object, or with a NULL key an item to an array.
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_array(cJSON *parent, const char *key);
void json_add_count(cJSON *parent, const char *key, uint64_t count);
void json_add_count_if(cJSON *parent, const char *key, bool known, uint64_t count); // else null
void json_add_integer(cJSON *parent, const char *key, int64_t value);
void json_add_flag_if(cJSON *parent, const char *key, bool known, bool flag); // else null
// Control characters and broken UTF-8 become \xNN.
void json_add_slice(cJSON *parent, const char *key, Slice text);
// NULL gives null.
void json_add_text(cJSON *parent, const char *key, const char *text);

// For output that is too large to build as a document first. Adds the quoted string that
// json_add_slice would print.
void json_format_string(Text *out, Slice text);
