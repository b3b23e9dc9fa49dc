#include "record/library/tensor_file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

static bool write_whole(int file, Slice bytes) {
    while (bytes.size > 0) {
        ssize_t written = write(file, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        bytes = slice_skip(bytes, written > 0 ? (size_t)written : 0);
    }
    return true;
}

static void add_name(Text *json, const FileEntry *entry) {
    text_printf(json, ",\"%s/%s\":", entry->moment == BEFORE_CALL ? "before" : "after",
                entry->layout->name);
}

static void add_entry(Text *json, const FileEntry *entry, size_t offset) {
    const EntryLayout *layout = entry->layout;
    add_name(json, entry);
    text_printf(json, "{\"dtype\":\"%s\",\"shape\":[", layout->dtype);
    if (layout->rank == 0) {
        text_add_count(json, entry->bytes.size / layout->width);
    }
    for (size_t i = 0; i < layout->rank; i++) {
        text_printf(json, "%s%" PRId64, i > 0 ? "," : "", layout->dims[i]);
    }
    text_printf(json, "],\"data_offsets\":[%zu,%zu]}", offset, offset + entry->bytes.size);
}

// PyTorch needs each entry aligned to its type, and the format allows no gaps.
static FileEntries widest_first(const FileEntries *entries) {
    FileEntries sorted = {0};
    for (size_t width = 8; width > 0; width /= 2) {
        for (size_t i = 0; i < entries->count; i++) {
            if (entries->items[i].layout->width == width) {
                sorted.items[sorted.count++] = entries->items[i];
            }
        }
    }
    return sorted;
}

bool tensor_file_write(int file, const char *function, const FileEntries *entries) {
    FileEntries sorted = widest_first(entries);
    Text json = {0};
    text_printf(&json, "{\"__metadata__\":{\"function\":\"%s\"", function);
    for (size_t i = 0; i < sorted.count; i++) {
        add_name(&json, &sorted.items[i]);
        text_printf(&json, "\"%s\"", sorted.items[i].layout->description);
    }
    text_add(&json, "}");
    for (size_t i = 0, offset = 0; i < sorted.count; offset += sorted.items[i++].bytes.size) {
        add_entry(&json, &sorted.items[i], offset);
    }
    text_printf(&json, "}%*s", (int)(7 - json.size % 8), "");
    uint64_t size = json.size;
    bool written = write_whole(file, (Slice){(const char *)&size, sizeof size}) &&
                   write_whole(file, text_slice(&json));
    for (size_t i = 0; i < sorted.count && written; i++) {
        written = write_whole(file, sorted.items[i].bytes);
    }
    text_free(&json);
    return written;
}
