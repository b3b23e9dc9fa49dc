#include "parser/draft.h"

#include "parser/tidy.h"
#include "parser/traceback.h"

#define NAME_ARGS(draft) (int)(draft)->name_size, text_string(&(draft)->text)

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

void draft_begin(Draft *draft, DraftKind kind, const Line *header, uint64_t line) {
    memset(draft, 0, offsetof(Draft, text));
    memset(&draft->name_size, 0, offsetof(Draft, header_label) - offsetof(Draft, name_size));
    text_clear(&draft->text);
    draft->kind = kind;
    if (kind == DRAFT_RECORD) {
        draft->record = header->header;
        draft->marked = header->marked;
        draft->name_size = header->header.function.size;
        text_append(&draft->text, header->header.function);
        draft->suffix_size =
            header->text.size < sizeof draft->suffix ? header->text.size : sizeof draft->suffix;
        memcpy(draft->suffix, header->text.data, draft->suffix_size);
    }
    draft->record.line = draft->last_line = line;
}

void draft_spoil(Draft *draft, bool from_start, uint64_t line, const char *cause,
                 const ScanListener *listener) {
    if (draft->kind == DRAFT_RECORD && !draft->spoiled) {
        listener_report(listener, line, "the record of %.*s %s", NAME_ARGS(draft), cause);
    }
    draft->spoiled = true;
    if (from_start) {
        draft->text.size = draft->name_size;
    }
}

static size_t indent_of(Slice text) {
    size_t indent = 0;
    while (indent < text.size && text.data[indent] == ' ') {
        indent++;
    }
    return indent;
}

static bool is_traceback_line(Slice text) {
    return slice_starts_with(text, "Info: Traceback") || slice_starts_with(text, "Error: CUDNN_") ||
           slice_starts_with(text, "Warning: CUDNN_");
}

// cuDNN forgets the semicolon after null scalars and arrays, and in lists of knobs and notes.
static bool is_finished(Slice field) {
    return strchr(";:[]", field.data[field.size - 1]) != NULL ||
           slice_ends_with(field, "val=NULL") || slice_ends_with(field, " since start)") ||
           slice_starts_with(field, "CUDNN_");
}

static void note_field(Draft *draft, const Line *line, uint64_t number,
                       const ScanListener *listener) {
    size_t indent = indent_of(line->text);
    Slice field = slice_skip(line->text, indent);
    if (draft->line_count == 0) {
        draft->lines_marked = line->marked;
        draft->first_indent = indent;
        draft->is_traceback =
            draft->marked ? draft->record.level != LEVEL_INFO : is_traceback_line(field);
    }
    if (draft->is_traceback || is_traceback_line(field) || field.size == 0) {
        return;
    }
    draft->has_nesting |= indent != draft->first_indent;
    draft->has_block |= slice_ends_with(field, ":");
    draft->unfinished_line = !is_finished(field);
    if (draft->lines_marked && !line->marked) {
        draft_spoil(draft, false, number, "has a line that has lost its start", listener);
    } else if (tidy_has_binary(field)) {
        draft_spoil(draft, false, number, "has binary bytes in it", listener);
    } else if (slice_find(field, "...") != NULL) {
        draft_spoil(draft, false, number, "was shortened by hand (\"...\")", listener);
    }
}

// What follows the header may follow every line: a closing quote, the rest of a JSON object. From
// its first digit on it may vary.
static Slice without_suffix(const Draft *draft, Slice text) {
    Slice stem = {draft->suffix, draft->suffix_size > 0};
    while (stem.size < draft->suffix_size &&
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

void draft_add(Draft *draft, const Line *whole, uint64_t number, const ScanListener *listener) {
    Line bare = *whole;
    bare.text = without_suffix(draft, whole->text);
    const Line *line = &bare;
    bool is_trailer = line->kind == LINE_TIME || line->kind == LINE_PROCESS;
    if (draft->unfinished_line) {
        draft_spoil(draft, false, draft->last_line, "has a line that stops short", listener);
    }
    if (line->kind == LINE_BODY && draft->kind == DRAFT_RECORD) {
        note_field(draft, line, number, listener);
    }
    if (draft->text.size + line->text.size > RECORD_LIMIT) {
        draft_spoil(draft, false, number, "is larger than the limit of 1 MiB", listener);
    }
    // The lines of a traceback's messages are counted from its header.
    for (uint64_t skipped = draft->last_line + 1;
         draft->is_traceback && skipped < number && !is_trailer && draft->text.size < RECORD_LIMIT;
         skipped++) {
        text_add(&draft->text, "\n");
    }
    if (is_trailer ? line->text.size < RECORD_LIMIT / 1024 &&
                         (!draft->has_time || line->kind == LINE_PROCESS)
                   : !draft->spoiled && draft->kind == DRAFT_RECORD) {
        bool continues = line->kind == LINE_CONTINUATION;
        text_add(&draft->text, continues ? " " : is_trailer ? "i! " : "i!");
        text_append(&draft->text, continues || is_trailer ? slice_trim(line->text) : line->text);
        text_add(&draft->text, "\n");
    }
    draft->has_time |= line->kind == LINE_TIME;
    draft->line_count++;
    draft->last_line = number;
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

// cuDNN's limit in KiB if the record has about that size, or else 0. Marks do not count.
static unsigned size_cap_reached(const Draft *draft) {
    uint64_t size = draft->text.size - strlen("i! ") * draft->line_count;
    for (unsigned cap = 8; cap <= 64; cap *= 2) {
        if (size + 256 > cap * 1024ULL && size < cap * 1024ULL + 256) {
            return cap;
        }
    }
    return 0;
}

static void report_early_end(const Draft *draft, const ScanListener *listener) {
    uint64_t line = draft->record.line;
    unsigned cap = draft->record.cut ? size_cap_reached(draft) : 0;
    if (cap != 0) {
        listener_report(listener, line, "cuDNN cut the record of %.*s at its size limit of %u KiB",
                        NAME_ARGS(draft), cap);
    } else if (draft->end == END_OF_LOG) {
        listener_report(listener, line, "the log ends inside the record of %.*s", NAME_ARGS(draft));
    } else if (draft->end == END_NEXT_RECORD) {
        listener_report(
            listener, line,
            "the record of %.*s is torn: another starts before its end; " OVERWRITING_ADVICE,
            NAME_ARGS(draft));
    } else {
        listener_report(listener, line, "the record of %.*s %s", NAME_ARGS(draft),
                        draft->record.cut ? "is cut short" : "has lost its process and thread");
    }
}

bool draft_deliver(Draft *draft, const ScanListener *listener) {
    Record *record = &draft->record;
    record->function = (Slice){text_string(&draft->text), draft->name_size};
    record_split_body(slice_skip(text_slice(&draft->text), draft->name_size), record);
    record->trailer.writer = draft->steady ? draft->label.key : 0;
    if (draft->kind != DRAFT_RECORD) {
        if (draft->kind != DRAFT_FOREIGN && listener->on_loss != NULL) {
            listener->on_loss(listener->context, record->has_trailer ? &record->trailer : NULL);
        }
        return true;
    }
    if (!record->has_trailer && !draft->spoiled) {
        report_early_end(draft, listener);
    }
    record->cut |= draft->spoiled;
    record->flat = draft->has_block && !draft->has_nesting;
    if (!draft->marked && draft->is_traceback) {
        record->level = level_of_traceback(record->body);
    }
    return listener->on_record(listener->context, record);
}
