#include "replay/saved/safetensors.h"

#include <math.h>

#include "base/json.h"
#include "base/memory.h"

// 0 for a type that is not known.
static uint64_t width_of(const char *dtype) {
    static const char *const by_width[] = {
        [1] = "BOOL|U8|I8|F8_E4M3|F8_E5M2|F8_E8M0",
        [2] = "U16|I16|F16|BF16",
        [4] = "U32|I32|F32",
        [8] = "U64|I64|F64|C64",
    };
    for (uint64_t width = 1; width < COUNT_OF(by_width); width *= 2) {
        if (slice_is_any(slice_of(dtype), by_width[width])) {
            return width;
        }
    }
    return 0;
}

bool safetensors_header_size(Slice prefix, size_t *size, Error *error) {
    uint64_t bytes = 0;
    if (prefix.size < SAFETENSORS_PREFIX_BYTES) {
        return FAIL(error, "it is too short to be a safetensors file");
    }
    memcpy(&bytes, prefix.data, sizeof bytes);
    *size = bytes;
    return bytes <= SAFETENSORS_MOST_HEADER_BYTES ||
           FAIL(error, "it is no safetensors file, or its header is over the limit of %s",
                figure_bytes(SAFETENSORS_MOST_HEADER_BYTES).text);
}

// cJSON keeps numbers as doubles, which are exact below 2^53.
static bool read_count(const cJSON *item, uint64_t *count) {
    double number = cJSON_GetNumberValue(item);
    bool is_count = number >= 0 && number < 0x1p53 && number == floor(number);
    *count = is_count ? (uint64_t)number : 0;
    return is_count;
}

static bool read_shape_bytes(const cJSON *shape, uint64_t width, uint64_t *bytes) {
    *bytes = width;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, shape) {
        uint64_t size = 0;
        if (!read_count(item, &size) || __builtin_mul_overflow(*bytes, size, bytes)) {
            return false;
        }
    }
    return cJSON_IsArray(shape);
}

static bool read_entry(const cJSON *item, Arena *arena, SafetensorsEntry *entry, Error *error) {
    const char *dtype = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(item, "dtype"));
    const cJSON *offsets = cJSON_GetObjectItemCaseSensitive(item, "data_offsets");
    uint64_t end = 0;
    if (dtype == NULL || width_of(dtype) == 0) {
        return FAIL(error, "it has no known dtype");
    }
    if (!read_shape_bytes(cJSON_GetObjectItemCaseSensitive(item, "shape"), width_of(dtype),
                          &entry->size)) {
        return FAIL(error, "its shape cannot be read");
    }
    if (!cJSON_IsArray(offsets) || cJSON_GetArraySize(offsets) != 2 ||
        !read_count(offsets->child, &entry->offset) || !read_count(offsets->child->next, &end) ||
        end < entry->offset) {
        return FAIL(error, "its data_offsets cannot be read");
    }
    entry->name = arena_copy(arena, slice_of(item->string));
    return end - entry->offset == entry->size ||
           FAIL(error, "it has %s bytes, and its shape needs %s",
                figure_count(end - entry->offset).text, figure_count(entry->size).text);
}

static bool read_entries(const cJSON *root, Arena *arena, SafetensorsHeader *header, Error *error) {
    if (!cJSON_IsObject(root)) {
        return FAIL(error, "its header is no JSON object");
    }
    size_t count = (size_t)cJSON_GetArraySize(root);
    if (count > SAFETENSORS_MOST_ENTRIES) {
        return FAIL(error, "it has more entries than the limit of %d", SAFETENSORS_MOST_ENTRIES);
    }
    header->entries = ARENA_NEW(arena, SafetensorsEntry, count);
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, root) {
        if (strcmp(item->string, "__metadata__") == 0) {
            continue;
        }
        if (safetensors_find(header, item->string) != NULL) {
            return FAIL(error, "it has two entries \"%.80s\"", item->string);
        }
        if (!read_entry(item, arena, &header->entries[header->count++], error)) {
            return FAIL(error, "its entry \"%.80s\" is damaged: %s", item->string, error->message);
        }
    }
    return true;
}

static int by_place(const void *one, const void *other) {
    const SafetensorsEntry *a = one;
    const SafetensorsEntry *b = other;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : (a->size > b->size) - (a->size < b->size);
}

bool safetensors_read_header(Slice json, Arena *arena, SafetensorsHeader *header, Error *error) {
    const uint64_t start = SAFETENSORS_PREFIX_BYTES + json.size;
    *header = (SafetensorsHeader){.file_size = start};
    cJSON *root = cJSON_ParseWithLength(json.data, json.size);
    bool read = read_entries(root, arena, header, error);
    cJSON_Delete(root);
    if (!read) {
        return false;
    }
    qsort(header->entries, header->count, sizeof *header->entries, by_place);
    for (SafetensorsEntry *entry = header->entries; entry < header->entries + header->count;
         entry++) {
        entry->offset += start;
        if (entry->offset != header->file_size) {
            return FAIL(error, "its entry \"%.80s\" %s", entry->name,
                        entry->offset < header->file_size ? "overlaps another"
                                                          : "has a gap before it");
        }
        header->file_size += entry->size;
    }
    return true;
}

const SafetensorsEntry *safetensors_find(const SafetensorsHeader *header, const char *name) {
    for (size_t i = 0; i < header->count; i++) {
        if (strcmp(header->entries[i].name, name) == 0) {
            return &header->entries[i];
        }
    }
    return NULL;
}
