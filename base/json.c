#include "base/json.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"

static void *allocate(size_t size) {
    return memory_resize(NULL, size, 1);
}

static cJSON *add(cJSON *parent, const char *key, cJSON *item) {
    if (key != NULL) {
        cJSON_AddItemToObject(parent, key, item);
    } else {
        cJSON_AddItemToArray(parent, item);
    }
    return item;
}

cJSON *json_document(void) {
    // cJSON would otherwise leave out, in silence, what it has no memory for.
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
    cJSON *document = cJSON_CreateObject();
    json_add_count(document, "schema", 1);
    return document;
}

void json_write(FILE *out, cJSON *document, bool on_one_line) {
    char *text = on_one_line ? cJSON_PrintUnformatted(document) : cJSON_Print(document);
    fputs(text, out);
    fputc('\n', out);
    cJSON_free(text);
    cJSON_Delete(document);
}

cJSON *json_add_object(cJSON *parent, const char *key) {
    return add(parent, key, cJSON_CreateObject());
}

cJSON *json_add_array(cJSON *parent, const char *key) {
    return add(parent, key, cJSON_CreateArray());
}

// As digits, since cJSON's own numbers are doubles.
void json_add_count(cJSON *parent, const char *key, uint64_t count) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, count);
    add(parent, key, cJSON_CreateRaw(digits));
}

void json_add_count_if(cJSON *parent, const char *key, bool known, uint64_t count) {
    if (known) {
        json_add_count(parent, key, count);
    } else {
        json_add_text(parent, key, NULL);
    }
}

void json_add_integer(cJSON *parent, const char *key, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    add(parent, key, cJSON_CreateRaw(digits));
}

void json_add_slice(cJSON *parent, const char *key, Slice text) {
    Text printable = {0};
    text_add_printable(&printable, text);
    add(parent, key, cJSON_CreateString(text_string(&printable)));
    text_free(&printable);
}

void json_add_text(cJSON *parent, const char *key, const char *text) {
    if (text != NULL) {
        json_add_slice(parent, key, slice_of(text));
    } else {
        add(parent, key, cJSON_CreateNull());
    }
}

void json_add_flag_if(cJSON *parent, const char *key, bool known, bool flag) {
    add(parent, key, known ? cJSON_CreateBool(flag) : cJSON_CreateNull());
}
