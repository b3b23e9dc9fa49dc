#include "model/sources/frontend_notes.h"

// cuDNN's graph may have more tensors than the frontend's, such as accumulators in the workspace,
// and may have them transposed. So a note is filed under the uid and the number of elements of its
// largest tensor, and the others are compared afterwards.
typedef struct Entry {
    GraphNote note;
    struct Entry *next;
} Entry;

enum { MOST_COMPARED = 256 };

static uint64_t elements_of(const Tensor *shape) {
    uint64_t elements = 0;
    return tensor_elements(shape, &elements) ? elements : 0;
}

static uint64_t key_of(int64_t uid, uint64_t elements) {
    return hash_number((uint64_t)uid, elements);
}

TensorNote *graph_note_tensor(const GraphNote *note, int64_t uid) {
    for (size_t i = 0; note != NULL && i < note->count; i++) {
        if (note->tensors[i].uid == uid) {
            return &note->tensors[i];
        }
    }
    return NULL;
}

static bool merge(GraphNote *earlier, const GraphNote *note) {
    bool same_names = true;
    for (size_t i = 0; i < note->count; i++) {
        const TensorNote *other = graph_note_tensor(earlier, note->tensors[i].uid);
        if (other == NULL || other->elements != note->tensors[i].elements ||
            earlier->count != note->count) {
            return false;
        }
        same_names &= strcmp(other->name, note->tensors[i].name) == 0;
    }
    earlier->is_ambiguous |= !same_names;
    return true;
}

GraphNote *frontend_notes_add(FrontendNotes *notes, const Graph *graph, const char *const *names,
                              Arena *arena) {
    Entry *entry = ARENA_NEW(arena, Entry, 1);
    GraphNote *note = &entry->note;
    note->tensors = ARENA_NEW(arena, TensorNote, graph->tensor_count);
    TensorNote largest = {0};
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const GraphTensor *tensor = graph->tensors[t];
        if (!tensor->is_virtual && !tensor->by_value) {
            TensorNote added = {tensor->uid, names[t], .elements = elements_of(&tensor->shape)};
            note->tensors[note->count++] = added;
            largest = added.elements > largest.elements ? added : largest;
        }
    }
    uint64_t key = key_of(largest.uid, largest.elements);
    entry->next = map_get(&notes->by_key, key);
    size_t compared = 0;
    for (Entry *other = entry->next; other != NULL && compared++ < MOST_COMPARED;
         other = other->next) {
        if (merge(&other->note, note)) {
            return &other->note;
        }
    }
    map_put(&notes->by_key, key, entry);
    return note;
}

static bool has_all_tensors(const Problem *problem, const GraphNote *note) {
    size_t found = 0;
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Operand *operand = &problem->operands[i];
        const TensorNote *tensor = operand->has_uid ? graph_note_tensor(note, operand->uid) : NULL;
        found += tensor != NULL && tensor->elements == elements_of(&operand->shape);
    }
    return found >= note->count;
}

const GraphNote *frontend_notes_find(const FrontendNotes *notes, const Problem *problem) {
    const GraphNote *best = NULL;
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Operand *operand = &problem->operands[i];
        const Entry *entry =
            map_get(&notes->by_key, key_of(operand->uid, elements_of(&operand->shape)));
        for (size_t compared = 0; entry != NULL && compared++ < MOST_COMPARED;
             entry = entry->next) {
            if ((best == NULL || entry->note.count > best->count) &&
                has_all_tensors(problem, &entry->note)) {
                best = &entry->note;
            }
        }
    }
    return best != NULL && !best->is_ambiguous ? best : NULL;
}
