#include "parser/repair/partial_record.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "parser/records/traceback.h"
#include "parser/repair/tidy.h"

#define NAME_ARGS(partial) (int)(partial)->name_size, text_string(&(partial)->text)

void listener_report(const ScanListener *listener, uint64_t line, const char *format, ...) {
    if (listener->on_damage == NULL) {
        return;
    }
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    listener->on_damage(listener->context, line, text_string(&message));
    text_free(&message);
}

void partial_begin(PartialRecord *partial, PartialKind kind, const Line *header, uint64_t line) {
    Text text = partial->text;
    memory_clear(partial, offsetof(PartialRecord, label));
    partial->text = text;
    text_clear(&partial->text);
    partial->kind = kind;
    if (kind == PARTIAL_RECORD) {
        partial->record = header->header;
        partial->marked = header->marked;
        partial->name_size = header->header.function.size;
        text_append(&partial->text, header->header.function);
        partial->suffix_size =
            header->text.size < sizeof partial->suffix ? header->text.size : sizeof partial->suffix;
        memcpy(partial->suffix, header->text.data, partial->suffix_size);
    }
    partial->record.line = partial->last_line = line;
}

void partial_drop_fields(PartialRecord *partial, bool from_start, uint64_t line, const char *cause,
                         const ScanListener *listener) {
    if (partial->kind == PARTIAL_RECORD && !partial->drops_fields) {
        listener_report(listener, line, "the record of %.*s %s", NAME_ARGS(partial), cause);
    }
    partial->drops_fields = true;
    partial->takes_plain_fields = false;
    if (from_start) {
        partial->text.size = partial->name_size;
        partial->fields_size = 0;
    }
}

static inline bool is_traceback_line(Slice text) {
    return slice_starts_with(text, "Info: Traceback") || slice_starts_with(text, "Error: CUDNN_") ||
           slice_starts_with(text, "Warning: CUDNN_");
}

// cuDNN forgets the semicolon after null scalars and arrays, and in lists of knobs and notes.
static bool is_finished(Slice field) {
    char last = field.data[field.size - 1];
    return last == ';' || last == ':' || last == '[' || last == ']' ||
           slice_ends_with(field, "val=NULL") || slice_ends_with(field, " since start)") ||
           slice_starts_with(field, "CUDNN_");
}

static void note_field(PartialRecord *partial, const Line *line, Slice text, uint64_t number,
                       const ScanListener *listener) {
    size_t indent = (size_t)(bytes_skip_spaces(text.data, slice_end(text)) - text.data);
    Slice field = slice_skip(text, indent);
    if (partial->line_count == 0) {
        partial->lines_marked = line->marked;
        partial->first_indent = indent;
        partial->is_traceback =
            partial->marked ? partial->record.level != LEVEL_INFO : is_traceback_line(field);
    }
    if (partial->is_traceback || is_traceback_line(field) || field.size == 0) {
        return;
    }
    partial->has_nesting |= indent != partial->first_indent;
    partial->has_block |= slice_ends_with(field, ":");
    partial->unfinished_line = !is_finished(field);
    if (partial->lines_marked && !line->marked) {
        partial_drop_fields(partial, false, number, "has a line that has lost its start", listener);
    } else if (!line->is_plain && tidy_has_binary(field)) {
        partial_drop_fields(partial, false, number, "has binary bytes in it", listener);
    } else if (!line->is_plain && slice_find(field, "...") != NULL) {
        partial_drop_fields(partial, false, number, "was shortened by hand (\"...\")", listener);
    }
}

// Text that follows the header may follow every line: a closing quote, or the rest of a JSON
// object. Only its part before the first digit is compared, since numbers may vary from line to
// line.
static Slice without_suffix(const PartialRecord *partial, Slice text) {
    Slice stem = {partial->suffix, partial->suffix_size > 0};
    while (stem.size < partial->suffix_size &&
           (stem.data[stem.size] < '0' || stem.data[stem.size] > '9')) {
        stem.size++;
    }
    if (stem.size == 0 || text.size == 0 || strchr(";:.", text.data[text.size - 1]) != NULL) {
        return text;
    }
    for (size_t end = text.size; end >= stem.size; end--) {
        if (slice_same((Slice){text.data + end - stem.size, stem.size}, stem)) {
            for (text.size = end - stem.size; slice_ends_with(text, " "); text.size--) {
            }
            break;
        }
    }
    return text;
}

void partial_add(PartialRecord *partial, const Line *line, uint64_t number,
                 const ScanListener *listener) {
    Slice text = without_suffix(partial, line->text);
    bool is_trailer = line->kind == LINE_TIME || line->kind == LINE_PROCESS;
    if (partial->unfinished_line) {
        partial_drop_fields(partial, false, partial->last_line, "has a line that stops short",
                            listener);
    }
    if (line->kind == LINE_BODY && partial->kind == PARTIAL_RECORD) {
        note_field(partial, line, text, number, listener);
    }
    if (partial->text.size + text.size > RECORD_LIMIT) {
        partial_drop_fields(partial, false, number, "is larger than the limit of 1 MiB", listener);
    }
    bool follows_fields = partial->text.size == partial->name_size + partial->fields_size;
    // Blank lines are kept, so that the messages of a traceback keep their line numbers.
    for (uint64_t skipped = partial->last_line + 1;
         partial->is_traceback && skipped < number && !is_trailer &&
         partial->text.size < RECORD_LIMIT;
         skipped++) {
        text_add(&partial->text, "\n");
    }
    if (is_trailer
            ? text.size < LONGEST_TRAILER_LINE && (!partial->has_time || line->kind == LINE_PROCESS)
            : !partial->drops_fields && partial->kind == PARTIAL_RECORD) {
        if (line->kind == LINE_BODY) {
            text_add(&partial->text, "i!");
            text_append(&partial->text, text);
        } else {
            text_add(&partial->text, is_trailer ? "i! " : " ");
            text_append(&partial->text, slice_trim(text));
        }
        text_add(&partial->text, "\n");
    }
    bool is_field = follows_fields && line->kind == LINE_BODY && partial->kind == PARTIAL_RECORD &&
                    !partial->drops_fields &&
                    (slice_ends_with(text, ";") || slice_ends_with(text, ":"));
    if (is_field) {
        partial->fields_size = partial->text.size - partial->name_size;
    }
    partial->takes_plain_fields = is_field && partial->has_fixed_label && !partial->is_traceback;
    partial->has_time |= line->kind == LINE_TIME;
    partial->line_count++;
    partial->last_line = number;
}

// Without marks, only the messages tell an error from a warning.
static RecordLevel level_of_traceback(Slice body) {
    TracebackMessage message = {0};
    bool ends_on_error = false;
    while (traceback_take_message(&body, &message)) {
        ends_on_error = message.is_error;
    }
    return ends_on_error ? LEVEL_ERROR : LEVEL_WARNING;
}

// Gives cuDNN's size limit in KiB if the record has about that size, or else 0. cuDNN does not
// count the marks.
static unsigned size_cap_reached(const PartialRecord *partial) {
    uint64_t size = partial->text.size - strlen("i! ") * partial->line_count;
    for (unsigned cap = 8; cap <= 64; cap *= 2) {
        if (size + 256 > cap * 1024ULL && size < cap * 1024ULL + 256) {
            return cap;
        }
    }
    return 0;
}

static void report_early_end(const PartialRecord *partial, const ScanListener *listener) {
    uint64_t line = partial->record.line;
    if (partial->end == END_OF_LOG) {
        listener_report(listener, line, "the log ends inside the record of %.*s",
                        NAME_ARGS(partial));
    } else if (partial->end == END_NEXT_RECORD) {
        listener_report(
            listener, line,
            "the record of %.*s is torn: another starts before its end; " OVERWRITING_ADVICE,
            NAME_ARGS(partial));
    } else {
        listener_report(listener, line, "the record of %.*s %s", NAME_ARGS(partial),
                        partial->record.cut ? "is cut short" : "has lost its process and thread");
    }
}

bool partial_deliver(PartialRecord *partial, RecordCache *cache, const ScanListener *listener) {
    Record *record = &partial->record;
    record->function = (Slice){text_string(&partial->text), partial->name_size};
    Slice lines = slice_skip(text_slice(&partial->text), partial->name_size);
    record_split_body(slice_skip(lines, partial->fields_size), cache, record);
    record->body = (Slice){lines.data, partial->fields_size + record->body.size};
    record->trailer.writer = partial->has_fixed_label ? partial->label.key : 0;
    if (partial->kind != PARTIAL_RECORD) {
        if (partial->kind != PARTIAL_FOREIGN && listener->on_loss != NULL) {
            listener->on_loss(listener->context, record->has_trailer ? &record->trailer : NULL);
        }
        return true;
    }
    bool ends_early = !record->has_trailer && !partial->drops_fields;
    record->size_limit = ends_early && record->cut ? (uint8_t)size_cap_reached(partial) : 0;
    if (ends_early && record->size_limit == 0) {
        report_early_end(partial, listener);
    }
    record->cut |= partial->drops_fields;
    record->flat = partial->has_block && !partial->has_nesting;
    if (!partial->marked && partial->is_traceback) {
        record->level = level_of_traceback(record->body);
    }
    return listener->on_record(listener->context, record);
}
