#include "parser/repair/gatherer.h"

#include "base/memory.h"
#include "parser/repair/ownership.h"
#include "parser/repair/partial_record.h"
#include "parser/repair/tidy.h"

// Finished records wait behind open ones. Past these limits the oldest is ended.
enum { MOST_OPEN = 1024, MOST_WAITING = 8192, MOST_WAITING_BYTES = 16 * 1024 * 1024 };
enum { SPARE_BYTES = 4096, SHORTEST_HOLE = 3, FEWEST_BINARY_BYTES = 4 };

struct Gatherer {
    const ScanListener *listener;
    OpenPartials open;
    PartialRecord *head, *tail, *spare;
    size_t waiting, waiting_bytes;
    uint64_t headers;
    bool after_damage; // what lacks a header from here to the next one belongs to that damage
    bool stopped;
    Text tidy;
    Text prefix;          // of the present line
    Label label;          // likewise
    uint64_t usual_shape; // of the labels of records
};

static void end_partial(Gatherer *gatherer, PartialRecord *partial, PartialEnd end) {
    OpenPartials *open = &gatherer->open;
    size_t index = open->partials.count - 1;
    while (open->partials.items[index] != partial) {
        index--;
    }
    memmove(open->partials.items + index, open->partials.items + index + 1,
            (--open->partials.count - index) * sizeof partial);
    partial->open = false;
    partial->end = end;
}

static void deliver_finished(Gatherer *gatherer) {
    while (gatherer->head != NULL) {
        PartialRecord *partial = gatherer->head;
        if (partial->open && gatherer->open.partials.count <= MOST_OPEN &&
            gatherer->waiting <= MOST_WAITING && gatherer->waiting_bytes <= MOST_WAITING_BYTES) {
            return;
        }
        if (partial->open) {
            end_partial(gatherer, partial, END_LIMIT);
        }
        gatherer->head = partial->next;
        gatherer->waiting--;
        gatherer->waiting_bytes -= partial->counted_bytes;
        gatherer->stopped = gatherer->stopped || !partial_deliver(partial, gatherer->listener);
        if (partial->text.capacity > SPARE_BYTES && gatherer->spare != NULL) {
            text_free(&partial->text);
        }
        partial->next = gatherer->spare;
        gatherer->spare = partial;
    }
}

static PartialRecord *open_partial(Gatherer *gatherer, PartialKind kind, const Line *header,
                                   uint64_t line) {
    PartialRecord *partial =
        gatherer->spare != NULL ? gatherer->spare : memory_zeroed(1, sizeof *partial);
    gatherer->spare = partial->next;
    partial_begin(partial, kind, header, line);
    partial->header_label = partial->label = gatherer->label;
    partial->steady = false;
    partial->counted_bytes = 0;
    partial->open = true;
    partial->next = NULL;
    *(gatherer->head != NULL ? &gatherer->tail->next : &gatherer->head) = partial;
    gatherer->tail = partial;
    gatherer->waiting++;
    VECTOR_PUSH(&gatherer->open.partials, partial);
    return partial;
}

void gatherer_add_hole(Gatherer *gatherer, uint64_t line, const char *message) {
    if (gatherer->after_damage && gatherer->open.partials.count == 0) {
        return;
    }
    while (gatherer->open.partials.count > 0) {
        end_partial(gatherer, gatherer->open.partials.items[gatherer->open.partials.count - 1],
                    END_HOLE);
    }
    end_partial(gatherer, open_partial(gatherer, PARTIAL_HOLE, NULL, line), END_HOLE);
    deliver_finished(gatherer);
    if (!gatherer->after_damage) {
        listener_report(gatherer->listener, line, "%s", message);
    }
    gatherer->after_damage = true;
}

void gatherer_add_nul_bytes(Gatherer *gatherer, uint64_t line, uint64_t count) {
    const OpenPartials *open = &gatherer->open;
    if (count >= SHORTEST_HOLE) {
        Text message = {0};
        text_printf(&message, "%s NUL bytes stand in place of records; " OVERWRITING_ADVICE,
                    figure_count(count).text);
        gatherer_add_hole(gatherer, line, text_string(&message));
        text_free(&message);
    } else if (open->partials.count > 0 && open->partials.items[open->partials.count - 1]->marked) {
        partial_spoil(open->partials.items[open->partials.count - 1], false, line,
                      "has binary bytes in it", gatherer->listener);
    }
}

// A writer has one record open at a time, so one that starts ends any other with its label.
static void end_partials_of_writer(Gatherer *gatherer, const Label *label,
                                   const PartialRecord *except) {
    for (size_t i = gatherer->open.partials.count; i-- > 0;) {
        PartialRecord *partial = gatherer->open.partials.items[i];
        if (partial != except && ownership_same_writer(partial, label)) {
            end_partial(gatherer, partial, END_NEXT_RECORD);
        }
    }
}

static PartialRecord *add_header(Gatherer *gatherer, const Line *line, uint64_t number) {
    end_partials_of_writer(gatherer, &gatherer->label, NULL);
    PartialRecord *partial = open_partial(gatherer, PARTIAL_RECORD, line, number);
    partial->record.number = gatherer_count_header(gatherer);
    return partial;
}

static PartialRecord *open_headless(Gatherer *gatherer, uint64_t number) {
    if (!gatherer->after_damage && gatherer->headers == 0) {
        listener_report(gatherer->listener, number, "the log starts inside a record");
    } else if (!gatherer->after_damage) {
        listener_report(gatherer->listener, number,
                        "part of a record, without a whole header; " OVERWRITING_ADVICE);
    }
    gatherer->after_damage = true;
    return open_partial(gatherer, PARTIAL_HEADLESS, NULL, number);
}

static PartialRecord *find_owner(Gatherer *gatherer, const Line *line, uint64_t number) {
    Ownership found =
        ownership_find(&gatherer->open, &gatherer->label, number, line->kind != LINE_CONTINUATION);
    PartialRecord *partial = found.partial;
    if (partial == NULL || line->kind == LINE_CONTINUATION) {
        return partial;
    }
    if (found.took_wrong_lines) {
        partial_spoil(partial, true, partial->record.line, "is mixed with another writer's lines",
                      gatherer->listener);
    }
    if (!partial->steady && partial->label.key == gatherer->label.key) {
        partial->steady = true;
        ownership_note_steady(&gatherer->open, &partial->label);
    }
    if (found.takes_label) {
        partial->label = gatherer->label;
        if (partial->kind == PARTIAL_RECORD && partial->line_count == 0) {
            end_partials_of_writer(gatherer, &partial->label, partial);
        }
    }
    return partial;
}

static bool has_label_of_records(const Gatherer *gatherer) {
    const OpenPartials *open = &gatherer->open;
    return gatherer->label.count == 0 || gatherer->label.shape == gatherer->usual_shape ||
           (open->partials.count > 0 &&
            open->partials.items[open->partials.count - 1]->label.shape == gatherer->label.shape);
}

static void add_other_text(Gatherer *gatherer, const Line *line, uint64_t number, Slice whole) {
    const ScanListener *listener = gatherer->listener;
    size_t too_many_controls = gatherer->open.partials.count > 0 ? 1 : FEWEST_BINARY_BYTES;
    // NumPy prints indented dots in a large array, and they are no elision.
    bool is_array = gatherer->open.partials.count == 0 && line->prefix.size > 0 &&
                    slice_ends_with(whole, " ...");
    if (line->kind == LINE_ELISION && !is_array && has_label_of_records(gatherer)) {
        gatherer_add_hole(gatherer, number, "lines were left out here");
    } else if (tidy_count_controls(whole) >= too_many_controls) {
        gatherer_add_hole(gatherer, number, "binary bytes stand here, perhaps in place of records");
    } else if (listener->on_text != NULL) {
        listener->on_text(listener->context, number, whole);
    }
}

static void read_label(Gatherer *gatherer, Slice prefix) {
    if (!slice_same(prefix, text_slice(&gatherer->prefix))) {
        text_clear(&gatherer->prefix);
        text_append(&gatherer->prefix, prefix);
        label_read(prefix, &gatherer->label);
    }
}

// Returns the partial that the line went to, if it is still open.
static PartialRecord *add_piece(Gatherer *gatherer, const Line *line, uint64_t number, Slice whole,
                                PartialRecord *of_same_line) {
    if (line->kind != LINE_OTHER && (of_same_line == NULL || line->kind == LINE_HEADER)) {
        read_label(gatherer, line->prefix);
    }
    PartialRecord *partial = of_same_line;
    switch (line->kind) {
    case LINE_HEADER:
        if (partial != NULL) {
            end_partial(gatherer, partial, END_NEXT_RECORD);
        }
        return add_header(gatherer, line, number);
    case LINE_FOREIGN_HEADER:
        add_other_text(gatherer, line, number, whole);
        return open_partial(gatherer, PARTIAL_FOREIGN, NULL, number);
    case LINE_TORN_HEADER:
        end_partials_of_writer(gatherer, &gatherer->label, NULL);
        return open_headless(gatherer, number);
    case LINE_OTHER:
    case LINE_ELISION:
        add_other_text(gatherer, line, number, whole);
        return NULL;
    default:
        break;
    }
    // cuBLAS writes this after its trailer.
    bool is_foreign = slice_starts_with(line->text, " COMPILED WITH");
    partial = partial != NULL || is_foreign ? partial : find_owner(gatherer, line, number);
    // Without a mark or a record round it, a line only looks like one of cuDNN's.
    if (is_foreign || (partial == NULL && !line->marked && line->kind != LINE_PROCESS)) {
        add_other_text(gatherer, line, number, whole);
        return NULL;
    }
    partial = partial != NULL ? partial : open_headless(gatherer, number);
    partial_add(partial, line, number, gatherer->listener);
    gatherer->waiting_bytes += partial->text.size - partial->counted_bytes;
    partial->counted_bytes = partial->text.size;
    if (line->kind == LINE_PROCESS) {
        gatherer->usual_shape = gatherer->label.shape;
        end_partial(gatherer, partial, END_WHOLE);
    }
    return partial->open ? partial : NULL;
}

void gatherer_add_line(Gatherer *gatherer, uint64_t number, Slice line) {
    Slice rest = tidy_line(line, &gatherer->tidy);
    PartialRecord *partial = NULL;
    while (rest.size > 0) {
        Line piece;
        Slice start = rest;
        line_take(&rest, &piece);
        partial = add_piece(gatherer, &piece, number,
                            slice_between(start.data, rest.size > 0 ? rest.data : slice_end(start)),
                            partial);
        deliver_finished(gatherer);
        partial = partial != NULL && partial->open ? partial : NULL;
    }
}

Gatherer *gatherer_new(const ScanListener *listener) {
    Gatherer *gatherer = memory_zeroed(1, sizeof *gatherer);
    gatherer->listener = listener;
    return gatherer;
}

bool gatherer_is_idle(const Gatherer *gatherer) {
    return gatherer->head == NULL;
}

uint64_t gatherer_count_header(Gatherer *gatherer) {
    gatherer->after_damage = false;
    return ++gatherer->headers;
}

bool gatherer_is_stopped(const Gatherer *gatherer) {
    return gatherer->stopped;
}

void gatherer_finish(Gatherer *gatherer) {
    while (gatherer->open.partials.count > 0) {
        end_partial(gatherer, gatherer->open.partials.items[gatherer->open.partials.count - 1],
                    END_OF_LOG);
    }
    deliver_finished(gatherer);
    while (gatherer->spare != NULL) {
        PartialRecord *partial = gatherer->spare;
        gatherer->spare = partial->next;
        text_free(&partial->text);
        free(partial);
    }
    VECTOR_FREE(&gatherer->open.partials);
    map_free(&gatherer->open.steady_labels);
    text_free(&gatherer->tidy);
    text_free(&gatherer->prefix);
    free(gatherer);
}
