#include "base/last_items.h"

enum { SPOOL_MEMORY = 4 * 1024 * 1024 };

bool last_items_add(LastItems *items, uint64_t most, Slice item, Error *error) {
    if (items->newer_count == most) {
        Spool dropped = items->older;
        spool_clear(&dropped);
        *items = (LastItems){items->newer, dropped, .older_count = most, .count = most};
    }
    items->newer.memory_limit = SPOOL_MEMORY;
    items->newer_count++;
    items->count += items->count < most;
    return spool_append(&items->newer, &item.size, sizeof item.size, error) &&
           spool_append(&items->newer, item.data, item.size, error);
}

bool last_items_read(LastItems *items, LastItemsCursor *cursor, Text *item, Error *error) {
    uint64_t first_kept = items->older_count + items->newer_count - items->count;
    Spool *spool = NULL;
    size_t size = 0;
    do {
        spool = cursor->index < items->older_count ? &items->older : &items->newer;
        cursor->offset = cursor->index == items->older_count ? 0 : cursor->offset;
        if (!spool_read(spool, cursor->offset, &size, sizeof size, error)) {
            return false;
        }
        cursor->offset += sizeof size + size;
    } while (cursor->index++ < first_kept);
    text_clear(item);
    char *bytes = text_reserve(item, size);
    bytes[size] = '\0';
    item->size = size;
    return spool_read(spool, cursor->offset - size, bytes, size, error);
}

void last_items_free(LastItems *items) {
    spool_free(&items->older);
    spool_free(&items->newer);
    *items = (LastItems){0};
}
