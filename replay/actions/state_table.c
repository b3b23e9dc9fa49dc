#include "replay/actions/state_table.h"

// A null pointer beside a size is the program's own mistake, on any machine.
bool buffer_can_grow(const Recipe *recipe, const Buffer *buffer) {
    return buffer->query.function != NULL && buffer->size_argument != NO_INDEX &&
           !(buffer->is_null && (buffer->bytes > 0 || buffer->optional)) &&
           recipe_takes_handle(recipe);
}

// The buffer whose address identifies the state, or NULL. A reserve space that was empty in the log
// may grow here, and is then identified by the address of the call's other state.
static const Buffer *identifying_buffer(const Recipe *recipe, const Buffer *buffer) {
    if (!role_is_state(buffer->role) || (buffer->is_null && !buffer_can_grow(recipe, buffer))) {
        return NULL;
    }
    for (size_t i = 0; buffer->is_null && i < recipe->buffer_count; i++) {
        if (role_is_state(recipe->buffers[i].role) && !recipe->buffers[i].is_null) {
            return &recipe->buffers[i];
        }
    }
    return buffer->is_null ? NULL : buffer;
}

bool buffer_has_slot(const Recipe *recipe, const Buffer *buffer) {
    return identifying_buffer(recipe, buffer) != NULL;
}

typedef struct {
    const Buffer *buffer;
    uint64_t key;
} StateBuffer;

static size_t list_state(const PlanCursor *cursor, const Recipe *recipe,
                         StateBuffer list[MOST_STATE_BUFFERS]) {
    size_t count = 0;
    for (size_t i = 0; i < recipe->buffer_count && count < MOST_STATE_BUFFERS; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        const Buffer *identity = identifying_buffer(recipe, buffer);
        if (identity != NULL) {
            uint64_t address = identity->address != ADDRESS_NOT_LOGGED
                                   ? cursor->addresses.items[identity->address]
                                   : 0;
            list[count++] = (StateBuffer){
                buffer, state_key(&cursor->step, identity == buffer ? address : ~address)};
        }
    }
    return count;
}

bool state_table_lacks(const StateTable *table, const PlanCursor *cursor, const Recipe *recipe) {
    StateBuffer list[MOST_STATE_BUFFERS];
    for (size_t i = list_state(cursor, recipe, list); i-- > 0;) {
        const KeptState *state = map_get(&table->by_address, list[i].key);
        if (list[i].buffer->role != ROLE_STATE_OUT && list[i].buffer->bytes > 0 &&
            (state == NULL || state->calls < recipe_stage(recipe))) {
            return true;
        }
    }
    return false;
}

StateSlots state_table_assign(StateTable *table, const PlanCursor *cursor, const Recipe *recipe,
                              bool keep, StateSlots *dropped) {
    StateBuffer list[MOST_STATE_BUFFERS];
    StateSlots assigned = {.count = list_state(cursor, recipe, list)};
    for (size_t i = 0; i < assigned.count; i++) {
        Role role = list[i].buffer->role;
        KeptState *state = map_get(&table->by_address, list[i].key);
        if (keep && role != ROLE_STATE_IN) {
            if (state == NULL) {
                state = memory_zeroed(1, sizeof *state);
                state->slot = slots_take(&table->slots);
                map_put(&table->by_address, list[i].key, state);
            }
            state->calls = recipe_stage(recipe) + 1;
        }
        bool uses_slot = state != NULL && (keep || role != ROLE_STATE_OUT);
        assigned.slots[i] = uses_slot ? state->slot : NO_SLOT;
        if (!keep && state != NULL) {
            dropped->slots[dropped->count++] = state->slot;
            slots_release(&table->slots, state->slot);
            free(map_remove(&table->by_address, list[i].key));
        }
    }
    return assigned;
}

void state_table_lose(StateTable *table, const PlanCursor *cursor, const Recipe *recipe) {
    StateBuffer list[MOST_STATE_BUFFERS];
    for (size_t i = list_state(cursor, recipe, list); i-- > 0;) {
        KeptState *state = map_get(&table->by_address, list[i].key);
        if (state != NULL && list[i].buffer->role != ROLE_STATE_IN) {
            state->calls = 0;
        }
    }
}

void state_table_free(StateTable *table) {
    for (size_t i = 0; i < table->by_address.capacity; i++) {
        free(table->by_address.slots[i].value);
    }
    map_free(&table->by_address);
    slots_free(&table->slots);
}
