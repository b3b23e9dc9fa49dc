// State is what a forward call leaves for its backward call, such as a reserve space or saved
// statistics. All calls share one block of device memory, so state waits in a numbered slot.
#pragma once

#include "replay/actions/slots.h"
#include "replay/plan/plan.h"

// No function of cuDNN has more state buffers.
enum { MOST_STATE_BUFFERS = 4 };

// The slot or NO_SLOT for each of a call's state buffers, in the order of the buffers.
typedef struct {
    int slots[MOST_STATE_BUFFERS + 1]; // see ScheduledCall for the further one
    size_t count;
} StateSlots;

typedef struct {
    int slot;
    size_t calls; // that have written it: 1 after a forward call, 2 after its first backward call
} KeptState;

// Zeroed, it is empty.
typedef struct {
    Map by_address; // of KeptState
    Slots slots;
} StateTable;

// Whether the buffer gets a size that this cuDNN asks for, where the call may be adapted.
bool buffer_can_grow(const Recipe *recipe, const Buffer *buffer);
// Whether the buffer has an entry in the call's StateSlots.
bool buffer_has_slot(const Recipe *recipe, const Buffer *buffer);

// Whether the call reads state that the calls which should come before it have not made.
bool state_table_lacks(const StateTable *table, const PlanCursor *cursor, const Recipe *recipe);
// Gives the call its slots. If `keep` is false, no later call reads its state, and the slots that
// can be emptied after the call are added to `dropped`.
StateSlots state_table_assign(StateTable *table, const PlanCursor *cursor, const Recipe *recipe,
                              bool keep, StateSlots *dropped);
// Notes that the call did not write its state after all.
void state_table_lose(StateTable *table, const PlanCursor *cursor, const Recipe *recipe);
void state_table_free(StateTable *table);
