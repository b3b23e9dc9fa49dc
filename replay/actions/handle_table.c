#include "replay/actions/handle_table.h"

int handle_table_create(HandleTable *table, const LogThread *thread) {
    LiveHandle created = {slots_take(&table->slots), .last_thread = thread};
    VECTOR_PUSH(&table->live, created);
    return created.slot;
}

// Prefers a handle of the thread, and adds one if no handle qualifies.
static LiveHandle *newest(HandleTable *table, const LogThread *thread, bool only_unused) {
    LiveHandle *of_other_thread = NULL;
    for (size_t i = table->live.count; i-- > 0;) {
        LiveHandle *handle = &table->live.items[i];
        if (only_unused && handle->is_used) {
            continue;
        }
        if (handle->last_thread == thread) {
            return handle;
        }
        of_other_thread = of_other_thread != NULL ? of_other_thread : handle;
    }
    if (of_other_thread != NULL) {
        return of_other_thread;
    }
    handle_table_create(table, thread);
    return &table->live.items[table->live.count - 1];
}

int handle_table_use(HandleTable *table, const Step *step) {
    LiveHandle *handle = NULL;
    for (size_t i = table->live.count; handle == NULL && i-- > 0;) {
        if (table->live.items[i].is_used && table->live.items[i].logged == step->handle) {
            handle = &table->live.items[i];
        }
    }
    handle = handle != NULL ? handle : newest(table, step->place.thread, true);
    *handle = (LiveHandle){handle->slot, true, step->handle, step->place.thread};
    return handle->slot;
}

int handle_table_remove(HandleTable *table, const LogThread *thread) {
    LiveHandle *handle = newest(table, thread, false);
    int slot = handle->slot;
    LiveHandle *end = table->live.items + --table->live.count;
    memmove(handle, handle + 1, (size_t)(end - handle) * sizeof *handle);
    slots_release(&table->slots, slot);
    return slot;
}

int handle_table_stream(HandleTable *table, const Step *step, uint64_t logged) {
    if (logged < BUILT_IN_STREAMS) {
        return (int)logged;
    }
    uint64_t key = hash_number(step->place.thread->process->index, logged);
    int *number = map_get(&table->streams, key);
    if (number == NULL) {
        number = ARENA_NEW(&table->arena, int, 1);
        *number = BUILT_IN_STREAMS + (int)(table->streams.count % MOST_STREAMS);
        map_put(&table->streams, key, number);
    }
    return *number;
}

void handle_table_free(HandleTable *table) {
    VECTOR_FREE(&table->live);
    slots_free(&table->slots);
    map_free(&table->streams);
    arena_free(&table->arena);
}
