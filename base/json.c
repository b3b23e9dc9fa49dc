#include "base/json.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/memory.h"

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

void json_format_members(Text *out, cJSON *object) {
    char *text = cJSON_PrintUnformatted(object);
    if (object->child != NULL) {
        text_separate(out, ",");
        text_append(out, (Slice){text + 1, strlen(text) - 2});
    }
    cJSON_free(text);
    cJSON_Delete(object);
}

// cJSON indents by depth, so each item is printed inside a document of its own, and cut out of it.
static void write_list_item(FILE *out, const JsonList *list, size_t index) {
    cJSON *holder = cJSON_CreateObject();
    list->add_item(json_add_array(holder, ""), list->context, index);
    char *text = cJSON_Print(holder);
    Slice item = slice_between(strchr(text, '[') + 1, strrchr(text, ']'));
    fprintf(out, "%s%.*s", index > 0 ? ", " : "", SLICE_ARGS(item));
    cJSON_free(text);
    cJSON_Delete(holder);
}

void json_write_with_lists(FILE *out, cJSON *document, const JsonList *lists, size_t list_count) {
    char *text = cJSON_Print(document);
    fwrite(text, 1, strlen(text) - strlen("\n}"), out);
    cJSON_free(text);
    cJSON_Delete(document);
    for (const JsonList *list = lists; list < lists + list_count; list++) {
        fprintf(out, ",\n\t\"%s\":\t[", list->key);
        for (size_t i = 0; i < list->count && !ferror(out); i++) {
            write_list_item(out, list, i);
        }
        fputc(']', out);
    }
    fputs("\n}\n", out);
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

#define MAY_NEED_ESCAPE(byte) (((byte) < ' ') | ((byte) > '~') | ((byte) == '"') | ((byte) == '\\'))

// Consumes the character that starts `text`, which may need an escape.
static void take_special_character(Text *out, Slice *text) {
    size_t length = printable_length(*text);
    if (length == 0) {
        text_printf(out, "\\\\x%02x", (unsigned char)text->data[0]);
    } else if (length == 1) {
        text_append(out, (Slice){(char[]){'\\', text->data[0]}, 2});
    } else {
        text_append(out, (Slice){text->data, length});
    }
    *text = slice_skip(*text, length > 0 ? length : 1);
}

void json_format_string(Text *out, Slice text) {
    text_add(out, "\"");
    while (text.size > 0) {
        const char *at = text.data;
        const char *end = text.data + text.size;
        BYTES_ADVANCE_UNTIL(at, end, MAY_NEED_ESCAPE)
        text_append(out, slice_between(text.data, at));
        text = slice_between(at, end);
        if (text.size > 0) {
            take_special_character(out, &text);
        }
    }
    text_add(out, "\"");
}
