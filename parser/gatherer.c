#include "parser/gatherer.h"

#include "base/memory.h"
#include "parser/draft.h"
#include "parser/ownership.h"
#include "parser/tidy.h"

// Finished records wait behind open ones. Past these limits the oldest is ended.
enum { MOST_OPEN = 1024, MOST_WAITING = 8192, MOST_WAITING_BYTES = 16 * 1024 * 1024 };
enum { SPARE_BYTES = 4096, SHORTEST_HOLE = 3, FEWEST_BINARY_BYTES = 4 };

struct Gatherer {
    const ScanListener *listener;
    OpenDrafts open;
    Draft *head, *tail, *spare;
    size_t waiting, waiting_bytes;
    uint64_t headers;
    bool after_damage; // what lacks a header from here to the next one belongs to that damage
    bool stopped;
    Text tidy;
    Text prefix;          // of the present line
    Label label;          // likewise
    uint64_t usual_shape; // of the labels of records
};

static void end_draft(Gatherer *gatherer, Draft *draft, DraftEnd end) {
    OpenDrafts *open = &gatherer->open;
    size_t index = open->drafts.count - 1;
    while (open->drafts.items[index] != draft) {
        index--;
    }
    memmove(open->drafts.items + index, open->drafts.items + index + 1,
            (--open->drafts.count - index) * sizeof draft);
    draft->open = false;
    draft->end = end;
}

static void deliver_finished(Gatherer *gatherer) {
    while (gatherer->head != NULL) {
        Draft *draft = gatherer->head;
        if (draft->open && gatherer->open.drafts.count <= MOST_OPEN &&
            gatherer->waiting <= MOST_WAITING && gatherer->waiting_bytes <= MOST_WAITING_BYTES) {
            return;
        }
        if (draft->open) {
            end_draft(gatherer, draft, END_LIMIT);
        }
        gatherer->head = draft->next;
        gatherer->waiting--;
        gatherer->waiting_bytes -= draft->counted_bytes;
        gatherer->stopped = gatherer->stopped || !draft_deliver(draft, gatherer->listener);
        if (draft->text.capacity > SPARE_BYTES && gatherer->spare != NULL) {
            text_free(&draft->text);
        }
        draft->next = gatherer->spare;
        gatherer->spare = draft;
    }
}

static Draft *open_draft(Gatherer *gatherer, DraftKind kind, const Line *header, uint64_t line) {
    Draft *draft = gatherer->spare != NULL ? gatherer->spare : memory_zeroed(1, sizeof *draft);
    gatherer->spare = draft->next;
    draft_begin(draft, kind, header, line);
    draft->header_label = draft->label = gatherer->label;
    draft->steady = false;
    draft->counted_bytes = 0;
    draft->open = true;
    draft->next = NULL;
    *(gatherer->head != NULL ? &gatherer->tail->next : &gatherer->head) = draft;
    gatherer->tail = draft;
    gatherer->waiting++;
    VECTOR_PUSH(&gatherer->open.drafts, draft);
    return draft;
}

void gatherer_add_hole(Gatherer *gatherer, uint64_t line, const char *message) {
    if (gatherer->after_damage && gatherer->open.drafts.count == 0) {
        return;
    }
    while (gatherer->open.drafts.count > 0) {
        end_draft(gatherer, gatherer->open.drafts.items[gatherer->open.drafts.count - 1], END_HOLE);
    }
    end_draft(gatherer, open_draft(gatherer, DRAFT_HOLE, NULL, line), END_HOLE);
    deliver_finished(gatherer);
    if (!gatherer->after_damage) {
        listener_report(gatherer->listener, line, "%s", message);
    }
    gatherer->after_damage = true;
}

void gatherer_add_nul_bytes(Gatherer *gatherer, uint64_t line, uint64_t count) {
    const OpenDrafts *open = &gatherer->open;
    if (count >= SHORTEST_HOLE) {
        Text message = {0};
        text_printf(&message, "%s NUL bytes stand in place of records; " OVERWRITING_ADVICE,
                    figure_count(count).text);
        gatherer_add_hole(gatherer, line, text_string(&message));
        text_free(&message);
    } else if (open->drafts.count > 0 && open->drafts.items[open->drafts.count - 1]->marked) {
        draft_spoil(open->drafts.items[open->drafts.count - 1], false, line,
                    "has binary bytes in it", gatherer->listener);
    }
}

// A writer has one record open at a time, so one that starts ends any other with its label.
static void end_drafts_of_writer(Gatherer *gatherer, const Label *label, const Draft *except) {
    for (size_t i = gatherer->open.drafts.count; i-- > 0;) {
        Draft *draft = gatherer->open.drafts.items[i];
        if (draft != except && ownership_same_writer(draft, label)) {
            end_draft(gatherer, draft, END_NEXT_RECORD);
        }
    }
}

static Draft *add_header(Gatherer *gatherer, const Line *line, uint64_t number) {
    end_drafts_of_writer(gatherer, &gatherer->label, NULL);
    Draft *draft = open_draft(gatherer, DRAFT_RECORD, line, number);
    draft->record.number = gatherer_count_header(gatherer);
    return draft;
}

static Draft *open_headless(Gatherer *gatherer, uint64_t number) {
    if (!gatherer->after_damage && gatherer->headers == 0) {
        listener_report(gatherer->listener, number, "the log starts inside a record");
    } else if (!gatherer->after_damage) {
        listener_report(gatherer->listener, number,
                        "part of a record, without a whole header; " OVERWRITING_ADVICE);
    }
    gatherer->after_damage = true;
    return open_draft(gatherer, DRAFT_HEADLESS, NULL, number);
}

static Draft *find_owner(Gatherer *gatherer, const Line *line, uint64_t number) {
    Ownership found =
        ownership_find(&gatherer->open, &gatherer->label, number, line->kind != LINE_CONTINUATION);
    Draft *draft = found.draft;
    if (draft == NULL || line->kind == LINE_CONTINUATION) {
        return draft;
    }
    if (found.took_wrong_lines) {
        draft_spoil(draft, true, draft->record.line, "is mixed with another writer's lines",
                    gatherer->listener);
    }
    if (!draft->steady && draft->label.key == gatherer->label.key) {
        draft->steady = true;
        ownership_note_steady(&gatherer->open, &draft->label);
    }
    if (found.takes_label) {
        draft->label = gatherer->label;
        if (draft->kind == DRAFT_RECORD && draft->line_count == 0) {
            end_drafts_of_writer(gatherer, &draft->label, draft);
        }
    }
    return draft;
}

static bool has_label_of_records(const Gatherer *gatherer) {
    const OpenDrafts *open = &gatherer->open;
    return gatherer->label.count == 0 || gatherer->label.shape == gatherer->usual_shape ||
           (open->drafts.count > 0 &&
            open->drafts.items[open->drafts.count - 1]->label.shape == gatherer->label.shape);
}

static void add_other_text(Gatherer *gatherer, const Line *line, uint64_t number, Slice whole) {
    const ScanListener *listener = gatherer->listener;
    size_t too_many_controls = gatherer->open.drafts.count > 0 ? 1 : FEWEST_BINARY_BYTES;
    // NumPy prints indented dots in a large array, and they are no elision.
    bool is_array =
        gatherer->open.drafts.count == 0 && line->prefix.size > 0 && slice_ends_with(whole, " ...");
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

// Returns the draft that the line went to, if it is still open.
static Draft *add_piece(Gatherer *gatherer, const Line *line, uint64_t number, Slice whole,
                        Draft *of_same_line) {
    if (line->kind != LINE_OTHER && (of_same_line == NULL || line->kind == LINE_HEADER)) {
        read_label(gatherer, line->prefix);
    }
    Draft *draft = of_same_line;
    switch (line->kind) {
    case LINE_HEADER:
        if (draft != NULL) {
            end_draft(gatherer, draft, END_NEXT_RECORD);
        }
        return add_header(gatherer, line, number);
    case LINE_FOREIGN_HEADER:
        add_other_text(gatherer, line, number, whole);
        return open_draft(gatherer, DRAFT_FOREIGN, NULL, number);
    case LINE_TORN_HEADER:
        end_drafts_of_writer(gatherer, &gatherer->label, NULL);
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
    draft = draft != NULL || is_foreign ? draft : find_owner(gatherer, line, number);
    // Without a mark or a record round it, a line only looks like one of cuDNN's.
    if (is_foreign || (draft == NULL && !line->marked && line->kind != LINE_PROCESS)) {
        add_other_text(gatherer, line, number, whole);
        return NULL;
    }
    draft = draft != NULL ? draft : open_headless(gatherer, number);
    draft_add(draft, line, number, gatherer->listener);
    gatherer->waiting_bytes += draft->text.size - draft->counted_bytes;
    draft->counted_bytes = draft->text.size;
    if (line->kind == LINE_PROCESS) {
        gatherer->usual_shape = gatherer->label.shape;
        end_draft(gatherer, draft, END_WHOLE);
    }
    return draft->open ? draft : NULL;
}

void gatherer_add_line(Gatherer *gatherer, uint64_t number, Slice line) {
    Slice rest = tidy_line(line, &gatherer->tidy);
    Draft *draft = NULL;
    while (rest.size > 0) {
        Line piece;
        Slice start = rest;
        line_take(&rest, &piece);
        draft = add_piece(gatherer, &piece, number,
                          slice_between(start.data, rest.size > 0 ? rest.data : slice_end(start)),
                          draft);
        deliver_finished(gatherer);
        draft = draft != NULL && draft->open ? draft : NULL;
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
    while (gatherer->open.drafts.count > 0) {
        end_draft(gatherer, gatherer->open.drafts.items[gatherer->open.drafts.count - 1],
                  END_OF_LOG);
    }
    deliver_finished(gatherer);
    while (gatherer->spare != NULL) {
        Draft *draft = gatherer->spare;
        gatherer->spare = draft->next;
        text_free(&draft->text);
        free(draft);
    }
    VECTOR_FREE(&gatherer->open.drafts);
    map_free(&gatherer->open.steady_labels);
    text_free(&gatherer->tidy);
    text_free(&gatherer->prefix);
    free(gatherer);
}
