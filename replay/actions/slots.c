#include "replay/actions/slots.h"

int slots_take(Slots *slots) {
    while (slots->lowest_free < slots->taken.count && slots->taken.items[slots->lowest_free]) {
        slots->lowest_free++;
    }
    if (slots->lowest_free == slots->taken.count) {
        VECTOR_PUSH(&slots->taken, true);
    }
    slots->taken.items[slots->lowest_free] = true;
    return (int)slots->lowest_free++;
}

void slots_release(Slots *slots, int slot) {
    slots->taken.items[slot] = false;
    slots->lowest_free = (size_t)slot < slots->lowest_free ? (size_t)slot : slots->lowest_free;
}

void slots_free(Slots *slots) {
    VECTOR_FREE(&slots->taken);
}
