#include "parser/repair/gatherer.h"

#include "base/light_format.h"
#include "base/memory.h"
#include "parser/repair/ownership.h"
#include "parser/repair/partial_record.h"
#include "parser/repair/tidy.h"

// Past these limits on the open records, the oldest is cut. If its writer then goes on with it, the
// log is refused, since every further record would be cut too.
enum { MOST_OPEN = 4096, MOST_OPEN_BYTES = 160 * 1024 * 1024, MOST_CROWDED_OUT = 65536 };
// Finished records wait behind open ones, so that they are delivered in order. Past these limits
// they stop waiting: they overtake an open record that is still getting lines, and any other open
// record is cut.
enum { MOST_WAITING = 8192, MOST_WAITING_BYTES = 16 * 1024 * 1024 };
// An open record counts as abandoned once this many lines for each writer have passed without one
// for it.
enum { LONGEST_TURN = 256 };
enum { SPARE_BYTES = 4096, SHORTEST_HOLE = 3, FEWEST_BINARY_BYTES = 4 };

struct Gatherer {
    const ScanListener *listener;
    OpenPartials open;
    PartialRecord *head, *tail; // the queue of open and finished records
    PartialRecord *spare;       // a list of delivered ones, for reuse
    size_t open_bytes, waiting, waiting_bytes;
    uint64_t headers;
    bool after_damage; // what lacks a header from here to the next one belongs to that damage
    bool stopped;
    Text tidy;
    const Label *label; // of the present line
    Text last_prefix;   // that the general path read
    Label last_label;   // of that prefix
    PrefixCache prefixes;
    uint64_t usual_shape; // of the labels of records
    Map crowded_out;      // the labels whose record was cut because too many were open
};

static void end_partial(Gatherer *gatherer, PartialRecord *partial, PartialEnd end) {
    ownership_close(&gatherer->open, partial);
    partial->end = end;
    gatherer->open_bytes -= partial->counted_bytes;
    gatherer->waiting_bytes += partial->counted_bytes;
    gatherer->waiting++;
}

static void end_all(Gatherer *gatherer, PartialEnd end) {
    while (gatherer->open.newest != NULL) {
        end_partial(gatherer, gatherer->open.newest, end);
    }
}

static void enqueue(Gatherer *gatherer, PartialRecord *partial) {
    partial->next = NULL;
    *(gatherer->head != NULL ? &gatherer->tail->next : &gatherer->head) = partial;
    gatherer->tail = partial;
}

static void deliver(Gatherer *gatherer, PartialRecord *partial) {
    gatherer->waiting--;
    gatherer->waiting_bytes -= partial->counted_bytes;
    gatherer->stopped = gatherer->stopped ||
                        !partial_deliver(partial, &gatherer->prefixes.records, gatherer->listener);
    // With thousands of ranks, the buffers that are kept for reuse would add up.
    size_t largest_spare = gatherer->open.count > MOST_OPEN / 4 ? SPARE_BYTES / 4 : SPARE_BYTES;
    if (partial->text.capacity > largest_spare && gatherer->spare != NULL) {
        text_free(&partial->text);
    }
    partial->next = gatherer->spare;
    gatherer->spare = partial;
}

static void deliver_finished(Gatherer *gatherer, uint64_t line) {
    while (gatherer->head != NULL) {
        PartialRecord *partial = gatherer->head;
        bool too_much_open =
            gatherer->open.count > MOST_OPEN || gatherer->open_bytes > MOST_OPEN_BYTES;
        if (partial->open && !too_much_open && gatherer->waiting <= MOST_WAITING &&
            gatherer->waiting_bytes <= MOST_WAITING_BYTES) {
            return;
        }
        gatherer->head = partial->next;
        if (partial->open && !too_much_open &&
            line - partial->last_line <= LONGEST_TURN * gatherer->open.count) {
            enqueue(gatherer, partial);
            continue;
        }
        if (partial->open && too_much_open && gatherer->crowded_out.count < MOST_CROWDED_OUT) {
            map_put(&gatherer->crowded_out, partial->label.key, gatherer);
        }
        if (partial->open) {
            end_partial(gatherer, partial, END_LIMIT);
        }
        deliver(gatherer, partial);
    }
}

static PartialRecord *open_partial(Gatherer *gatherer, PartialKind kind, const Line *header,
                                   uint64_t line) {
    PartialRecord *partial =
        gatherer->spare != NULL ? gatherer->spare : memory_zeroed(1, sizeof *partial);
    gatherer->spare = partial->next;
    partial_begin(partial, kind, header, line);
    ownership_open(&gatherer->open, partial, gatherer->label);
    enqueue(gatherer, partial);
    return partial;
}

void gatherer_add_hole(Gatherer *gatherer, uint64_t line, const char *message) {
    if (gatherer->after_damage && gatherer->open.count == 0) {
        return;
    }
    end_all(gatherer, END_HOLE);
    end_partial(gatherer, open_partial(gatherer, PARTIAL_HOLE, NULL, line), END_HOLE);
    deliver_finished(gatherer, line);
    if (!gatherer->after_damage) {
        listener_report(gatherer->listener, line, "%s", message);
    }
    gatherer->after_damage = true;
}

void gatherer_add_nul_bytes(Gatherer *gatherer, uint64_t line, uint64_t count) {
    PartialRecord *newest = gatherer->open.newest;
    if (count >= SHORTEST_HOLE) {
        Text message = {0};
        text_printf(&message, "%s NUL bytes stand in place of records; " OVERWRITING_ADVICE,
                    figure_count(count).text);
        gatherer_add_hole(gatherer, line, text_string(&message));
        text_free(&message);
    } else if (newest != NULL && newest->marked) {
        partial_drop_fields(newest, false, line, "has binary bytes in it", gatherer->listener);
    }
}

// A writer has only one record open at a time. So a new header ends any open record with the same
// label.
static void end_partials_of_writer(Gatherer *gatherer, const Label *label,
                                   const PartialRecord *except) {
    for (PartialRecord *partial;
         (partial = ownership_of_writer(&gatherer->open, label, except)) != NULL;) {
        end_partial(gatherer, partial, END_NEXT_RECORD);
    }
}

static PartialRecord *add_header(Gatherer *gatherer, const Line *line, uint64_t number) {
    if (gatherer->crowded_out.count > 0) {
        map_remove(&gatherer->crowded_out, gatherer->label->key);
    }
    end_partials_of_writer(gatherer, gatherer->label, NULL);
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

static void report_label(const Gatherer *gatherer, Slice prefix) {
    Text tidy = {0};
    Text text = {0};
    label_format(&text, tidy_line(prefix, &tidy));
    gatherer->listener->on_label(gatherer->listener->context, gatherer->label->key,
                                 text_slice(&text));
    text_free(&tidy);
    text_free(&text);
}

static bool refuse_if_crowded_out(Gatherer *gatherer) {
    const ScanListener *listener = gatherer->listener;
    if (listener->on_refusal == NULL ||
        map_get(&gatherer->crowded_out, gatherer->label->key) == NULL) {
        return false;
    }
    if (!gatherer->stopped) {
        listener->on_refusal(listener->context,
                             "too many ranks write to it at once: the limit is 4,096 unfinished "
                             "records, or 160 MiB of them. Pick some ranks by their label with "
                             "grep, or give each process its own log with %i in CUDNN_LOGDEST_DBG");
    }
    return gatherer->stopped = true;
}

static PartialRecord *find_owner(Gatherer *gatherer, const Line *line, uint64_t number) {
    Ownership found =
        ownership_find(&gatherer->open, gatherer->label, number, line->kind != LINE_CONTINUATION);
    PartialRecord *partial = found.partial;
    if (partial == NULL || line->kind == LINE_CONTINUATION) {
        return partial;
    }
    if (found.took_wrong_lines) {
        partial_drop_fields(partial, true, partial->record.line,
                            "is mixed with another writer's lines", gatherer->listener);
    }
    if (ownership_note_label(&gatherer->open, found, gatherer->label) &&
        gatherer->listener->on_label != NULL) {
        report_label(gatherer, line->prefix);
    }
    if (found.takes_label && partial->kind == PARTIAL_RECORD && partial->line_count == 0) {
        end_partials_of_writer(gatherer, &partial->label, partial);
    }
    return partial;
}

static bool has_label_of_records(const Gatherer *gatherer) {
    const PartialRecord *newest = gatherer->open.newest;
    return gatherer->label->count == 0 || gatherer->label->shape == gatherer->usual_shape ||
           (newest != NULL && newest->label.shape == gatherer->label->shape);
}

// A blank line of a labelled log is its writer's label alone, and is no text. `label` is what the
// whole line reads as, or NULL if that has not been worked out.
static bool is_blank_line(const Gatherer *gatherer, Slice line, const Label *label) {
    enum { LONGEST_LABEL = 100 };
    line = slice_trim(line);
    // A number at the end would be taken for a time stamp.
    if (gatherer->open.writer_labels.count == 0 || line.size == 0 || line.size > LONGEST_LABEL ||
        is_word_character(line.data[line.size - 1])) {
        return false;
    }
    Label read;
    if (label == NULL) {
        label_read(line, &read);
        label = &read;
    }
    return label->count > 0 && ownership_is_writer(&gatherer->open, label);
}

static void add_other_text(Gatherer *gatherer, const Line *line, uint64_t number, Slice whole) {
    const ScanListener *listener = gatherer->listener;
    size_t too_many_controls = gatherer->open.count > 0 ? 1 : FEWEST_BINARY_BYTES;
    // NumPy prints indented dots in a large array. They do not mean that lines of the log were left
    // out.
    bool is_array =
        gatherer->open.count == 0 && line->prefix.size > 0 && slice_ends_with(whole, " ...");
    if (line->kind == LINE_ELISION && !is_array && has_label_of_records(gatherer)) {
        gatherer_add_hole(gatherer, number, "lines were left out here");
    } else if (slice_starts_with(whole, LIGHT_SECTION)) {
        gatherer_add_hole(gatherer, number,
                          "a light log starts here, which can only be read as a file of its own");
    } else if (tidy_count_controls(whole) >= too_many_controls) {
        gatherer_add_hole(gatherer, number, "binary bytes stand here, perhaps in place of records");
    } else if (listener->on_text != NULL && !is_blank_line(gatherer, whole, NULL)) {
        listener->on_text(listener->context, number, whole);
    }
}

// A program's error message may lack its line end, and then a header follows on the same line.
static void add_error_before_header(const Gatherer *gatherer, Slice prefix, uint64_t number) {
    enum { SHORTEST_MESSAGE = 20 };
    const ScanListener *listener = gatherer->listener;
    if (prefix.size >= SHORTEST_MESSAGE && listener->on_text != NULL &&
        (slice_find(prefix, "rror") != NULL || slice_find(prefix, "CUDNN_STATUS_") != NULL)) {
        listener->on_text(listener->context, number, prefix);
    }
}

static void read_label(Gatherer *gatherer, Slice prefix) {
    if (!slice_same(prefix, text_slice(&gatherer->last_prefix))) {
        text_clear(&gatherer->last_prefix);
        text_append(&gatherer->last_prefix, prefix);
        label_read(prefix, &gatherer->last_label);
    }
}

static void count_bytes(Gatherer *gatherer, PartialRecord *partial) {
    gatherer->open_bytes += partial->text.size - partial->counted_bytes;
    partial->counted_bytes = partial->text.size;
}

static void end_whole(Gatherer *gatherer, PartialRecord *partial, const Label *label) {
    gatherer->usual_shape = label->shape;
    end_partial(gatherer, partial, END_WHOLE);
}

// Returns the record that the line went to, if that is still open.
static PartialRecord *add_piece(Gatherer *gatherer, const Line *line, uint64_t number, Slice whole,
                                PartialRecord *of_same_line) {
    PartialRecord *partial = of_same_line;
    switch (line->kind) {
    case LINE_HEADER:
        if (partial != NULL) {
            end_partial(gatherer, partial, END_NEXT_RECORD);
        }
        add_error_before_header(gatherer, line->prefix, number);
        return add_header(gatherer, line, number);
    case LINE_FOREIGN_HEADER:
        add_other_text(gatherer, line, number, whole);
        return open_partial(gatherer, PARTIAL_FOREIGN, NULL, number);
    case LINE_TORN_HEADER:
        end_partials_of_writer(gatherer, gatherer->label, NULL);
        return open_headless(gatherer, number);
    case LINE_OTHER:
    case LINE_ELISION:
        add_other_text(gatherer, line, number, whole);
        return NULL;
    default:
        break;
    }
    if (refuse_if_crowded_out(gatherer)) {
        return NULL;
    }
    // cuBLAS writes this line after its trailer.
    bool is_foreign = slice_starts_with(line->text, " COMPILED WITH");
    partial = partial != NULL || is_foreign ? partial : find_owner(gatherer, line, number);
    // A line that has no mark and stands outside any record is not cuDNN's, although it looks like
    // a field.
    if (is_foreign || (partial == NULL && !line->marked && line->kind != LINE_PROCESS)) {
        add_other_text(gatherer, line, number, whole);
        return NULL;
    }
    partial = partial != NULL ? partial : open_headless(gatherer, number);
    partial_add(partial, line, number, gatherer->listener);
    ownership_note_line(&gatherer->open, partial);
    count_bytes(gatherer, partial);
    if (line->kind == LINE_PROCESS) {
        end_whole(gatherer, partial, gatherer->label);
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
        if (piece.kind != LINE_OTHER && (partial == NULL || piece.kind == LINE_HEADER)) {
            read_label(gatherer, piece.prefix);
        }
        partial = add_piece(gatherer, &piece, number,
                            slice_between(start.data, rest.size > 0 ? rest.data : slice_end(start)),
                            partial);
        deliver_finished(gatherer, number);
        partial = partial != NULL && partial->open ? partial : NULL;
    }
}

// Returns false unless the line is an ordinary one of the record that has its label.
static bool add_plain_line(Gatherer *gatherer, const Line *line, const Label *label,
                           uint64_t number) {
    PartialRecord *partial = ownership_find_by_label(&gatherer->open, label, number);
    if (partial == NULL) {
        return false;
    }
    if (partial->line_count == 0 && ownership_is_writer(&gatherer->open, label)) {
        partial_expect_plain(partial, line);
    }
    if (!(line->kind == LINE_BODY ? partial_add_plain_field(partial, line, number)
                                  : partial_add_plain_trailer(partial, line, number))) {
        return false;
    }
    count_bytes(gatherer, partial);
    if (line->kind == LINE_PROCESS) {
        end_whole(gatherer, partial, label);
    }
    if (line->kind == LINE_PROCESS || gatherer->open_bytes > MOST_OPEN_BYTES) {
        deliver_finished(gatherer, number);
    }
    return true;
}

static void add_common_line(Gatherer *gatherer, const Line *line, const Label *label,
                            uint64_t number) {
    const ScanListener *listener = gatherer->listener;
    if (line->kind == LINE_OTHER) {
        if (listener->on_text != NULL && !is_blank_line(gatherer, line->text, label)) {
            listener->on_text(listener->context, number, line->text);
        }
    } else if (line->kind == LINE_HEADER || !add_plain_line(gatherer, line, label, number)) {
        gatherer->label = label;
        add_piece(gatherer, line, number, line->text, NULL);
        gatherer->label = &gatherer->last_label;
        deliver_finished(gatherer, number);
    }
}

uint64_t gatherer_take_common_lines(Gatherer *gatherer, uint64_t number, Slice *cursor) {
    uint64_t first = number;
    Line line;
    const Label *label = NULL;
    while (!gatherer->stopped && common_line_take(cursor, &gatherer->prefixes, &line, &label)) {
        add_common_line(gatherer, &line, label, number++);
        // The caller may be able to take the next record whole.
        if (gatherer->head == NULL && line.prefix.size == 0) {
            break;
        }
    }
    return number - first;
}

Gatherer *gatherer_new(const ScanListener *listener) {
    Gatherer *gatherer = memory_zeroed(1, sizeof *gatherer);
    gatherer->listener = listener;
    gatherer->label = &gatherer->last_label;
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
    end_all(gatherer, END_OF_LOG);
    deliver_finished(gatherer, UINT64_MAX);
    while (gatherer->spare != NULL) {
        PartialRecord *partial = gatherer->spare;
        gatherer->spare = partial->next;
        text_free(&partial->text);
        free(partial);
    }
    ownership_free(&gatherer->open);
    map_free(&gatherer->crowded_out);
    prefix_cache_free(&gatherer->prefixes);
    text_free(&gatherer->tidy);
    text_free(&gatherer->last_prefix);
    free(gatherer);
}
