// A call's digests and its fault come when the GPU has got to it, thousands of calls later. So
// calls wait in a queue before they are printed.
#include "parser/input/light_log.h"

#include <ctype.h>

#include "base/light_format.h"
#include "base/map.h"
#include "parser/input/light_records.h"

enum { MOST_WAITING_CALLS = 16384, MOST_WAITING_BYTES = 24 * 1024 * 1024, MOST_OPEN_CALLS = 1024 };
enum { LONGEST_LINE = 1024 * 1024, READ_SIZE = 64 * 1024, MOST_ADDRESSES = 1024 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define UNREADABLE_LINE "a line of the light recording cannot be read here"

typedef struct {
    size_t users;
    RecordForm records;
    Text header; // of the call's own record
    Text fields; // for the recorder's record
    AddressVector addresses;
} Template;

typedef struct Waiting {
    uint64_t number;
    Template *template;
    bool is_new, is_shared, has_returned;
    FormValues values;
    AddressVector addresses;
    uint64_t end_time;
    RecordForm own_records;
    Text fields, values_file;
    size_t bytes; // of its lines, but for those that a shared template holds
    struct Waiting *next;
} Waiting;

typedef struct {
    Stream stream;
    Stream *below;
    Text input, output, version;
    size_t input_used, output_used;
    bool is_at_end, is_in_gap, is_in_long_line, has_section;

    FormValues section;
    Map templates;
    uint64_t template_bytes;

    Map waiting; // by number
    Waiting *first, **end;
    uint64_t calls, waiting_bytes, open_calls;
    Text after_waiting; // text that is printed once the queue is empty
} LightLog;

static void release_template(Template *template) {
    if (template != NULL && --template->users == 0) {
        record_form_free(&template->records);
        text_free(&template->header);
        text_free(&template->fields);
        VECTOR_FREE(&template->addresses);
        free(template);
    }
}

static void forget_templates(LightLog *log) {
    for (size_t i = 0; i < log->templates.capacity; i++) {
        release_template(log->templates.slots[i].value);
    }
    map_free(&log->templates);
    log->template_bytes = 0;
}

static void enqueue(LightLog *log, Waiting *call) {
    call->next = NULL;
    *log->end = call;
    log->end = &call->next;
}

static Waiting *dequeue(LightLog *log) {
    Waiting *call = log->first;
    log->first = call->next;
    log->end = log->first == NULL ? &log->first : log->end;
    return call;
}

static void free_call(LightLog *log, Waiting *call) {
    map_remove(&log->waiting, call->number);
    log->waiting_bytes -= call->bytes;
    log->open_calls -= !call->has_returned;
    release_template(call->template);
    VECTOR_FREE(&call->addresses);
    record_form_free(&call->own_records);
    text_free(&call->fields);
    text_free(&call->values_file);
    free(call);
}

// A function that cuDNN does not log is left out, as it is from cuDNN's own log. Only at the end of
// the log does a call without a status show that it never returned.
static void print_call(LightLog *log, Waiting *call) {
    const Template *template = call->template;
    call->values.addresses = &call->addresses;
    record_form_print(&template->records, &call->values, &log->output);
    call->values.time = call->has_returned ? call->end_time : call->values.time;
    record_form_print(&call->own_records, &call->values, &log->output);
    bool has_records = template->records.text.size + call->own_records.text.size > 0;
    if (has_records && (call->has_returned || (log->is_at_end && !log->is_in_gap))) {
        text_append(&call->fields, text_slice(&template->fields));
        if (call->values_file.size > 0) {
            recorder_fields_add(&call->fields, LIGHT_VALUES_FILE, text_slice(&call->values_file));
        }
        recorder_record_print(text_slice(&log->version), text_slice(&call->fields), &call->values,
                              &log->output);
    }
    free_call(log, call);
}

static void add_gap(LightLog *log, const char *why) {
    if (!log->is_in_gap) {
        text_printf(&log->after_waiting, "\n%s\n[...]\n", why);
    }
    log->is_in_gap = true;
}

static bool start_section(LightLog *log, Slice rest) {
    forget_templates(log);
    log->has_section = true;
    return slice_take_unsigned(&rest, &log->section.process) && slice_take(&rest, " ") &&
           slice_take_unsigned(&rest, &log->section.start) && slice_take(&rest, " ") &&
           slice_take_signed(&rest, &log->section.utc_offset);
}

static bool read_call(Waiting *call, Slice rest) {
    if (!slice_take_unsigned(&rest, &call->values.thread) || !slice_take(&rest, " ") ||
        !slice_take_unsigned(&rest, &call->values.time)) {
        return false;
    }
    uint64_t address = 0;
    while (call->addresses.count < MOST_ADDRESSES && slice_take(&rest, " ") &&
           slice_take_hex(&rest, &address)) {
        VECTOR_PUSH(&call->addresses, address);
    }
    return rest.size == 0;
}

static Template *new_template(LightLog *log, uint64_t id, const AddressVector *addresses) {
    Template *template = memory_zeroed(1, sizeof *template);
    for (size_t i = 0; i < addresses->count; i++) {
        VECTOR_PUSH(&template->addresses, addresses->items[i]);
    }
    if (id != 0) {
        release_template(map_remove(&log->templates, id));
        map_put(&log->templates, id, template);
        template->users++;
        log->template_bytes += sizeof *template + addresses->count * sizeof(uint64_t);
    }
    return template;
}

static bool add_call(LightLog *log, bool is_new, uint64_t id, Slice rest) {
    Waiting *call = memory_zeroed(1, sizeof *call);
    *call = (Waiting){++log->calls, .is_new = is_new, .is_shared = id != 0, .values = log->section};
    if (read_call(call, rest)) {
        call->template =
            is_new ? new_template(log, id, &call->addresses) : map_get(&log->templates, id);
    }
    if (call->template == NULL || call->template->addresses.count != call->addresses.count) {
        VECTOR_FREE(&call->addresses);
        free(call);
        return false;
    }
    call->template->users++;
    log->waiting_bytes += call->bytes = rest.size;
    log->open_calls++;
    log->is_in_gap = false;
    map_put(&log->waiting, call->number, call);
    enqueue(log, call);
    return true;
}

static void note_version(LightLog *log, Slice record) {
    Slice version;
    if (slice_take(&record, "CuDNN (") && slice_take_until(&record, ")", &version) &&
        version.size < 32) {
        text_clear(&log->version);
        text_append(&log->version, version);
    }
}

static bool add_to_template(LightLog *log, Waiting *call, char letter, Slice rest) {
    Template *template = call->template;
    if (!call->is_new || call->has_returned) {
        return false;
    }
    if (letter == LIGHT_WORKSPACE || letter == LIGHT_OVERRIDE) {
        return recorder_fields_add(&template->fields, letter, rest);
    }
    note_version(log, rest);
    record_form_add(&template->records, 'I', rest, (Slice){0}, &template->addresses);
    Slice header;
    if (letter == LIGHT_RECORD && template->header.size == 0 &&
        slice_take_piece(&rest, LIGHT_LINE_END, &header)) {
        text_append(&template->header, header);
    }
    return true;
}

static bool add_return(LightLog *log, Waiting *call, Slice rest) {
    if (call->has_returned || !slice_take_unsigned(&rest, &call->end_time)) {
        return false;
    }
    // The status has to be the first field.
    Text fields = {0};
    call->has_returned = recorder_fields_add(&fields, LIGHT_RETURN, slice_trim(rest));
    log->open_calls -= call->has_returned;
    text_append(&fields, text_slice(&call->fields));
    text_free(&call->fields);
    call->fields = fields;
    return call->has_returned;
}

// A traceback can bear the name of a function that cuDNN called itself. That call is not in the
// log, so the traceback gets the name of the program's call.
static bool add_to_call(LightLog *log, Waiting *call, char letter, Slice rest) {
    switch (letter) {
    case LIGHT_INFO:
    case LIGHT_WARNING:
    case LIGHT_ERROR:
        note_version(log, rest);
        record_form_add(&call->own_records, letter, rest,
                        letter != LIGHT_INFO ? text_slice(&call->template->header) : (Slice){0},
                        NULL);
        return true;
    case LIGHT_RETURN:
        return add_return(log, call, rest);
    case LIGHT_VALUES_FILE:
        // A file of the whole call has its index data too.
        if (call->values_file.size == 0 || !slice_starts_with(rest, "index-")) {
            text_clear(&call->values_file);
            text_append(&call->values_file, rest);
        }
        return true;
    default:
        return recorder_fields_add(&call->fields, letter, rest);
    }
}

static bool add_detail(LightLog *log, char letter, uint64_t later_calls, Slice rest) {
    Waiting *call =
        later_calls < log->calls ? map_get(&log->waiting, log->calls - later_calls) : NULL;
    if (call == NULL) {
        if (letter == LIGHT_FAULT) {
            text_printf(&log->after_waiting,
                        "\nCUDA error in a call that is no longer in this log: %.*s\n",
                        SLICE_ARGS(rest));
        }
        return true;
    }
    bool is_of_template = letter == LIGHT_RECORD || letter == LIGHT_PACK_RECORD ||
                          letter == LIGHT_WORKSPACE || letter == LIGHT_OVERRIDE;
    size_t bytes = rest.size + sizeof(Blank);
    if (is_of_template && call->is_shared) {
        log->template_bytes += bytes;
    } else {
        call->bytes += bytes;
        log->waiting_bytes += bytes;
    }
    return is_of_template ? add_to_template(log, call, letter, rest)
                          : add_to_call(log, call, letter, rest);
}

// Takes the letter and the number that a line starts with.
static bool take_start(Slice *line, char *letter, uint64_t *number) {
    if (line->size == 0) {
        return false;
    }
    *letter = line->data[0];
    *line = slice_skip(*line, 1);
    return slice_take_unsigned(line, number) && slice_take(line, " ");
}

// Other text can stand before or after a light log, and may be a plain log. Between its lines it
// may also stand in place of one.
static void add_other_text(LightLog *log, Slice line) {
    if (log->has_section) {
        add_gap(log, UNREADABLE_LINE);
    }
    if (slice_find(line, "called:\t") == NULL) {
        text_append(&log->after_waiting, line);
        text_add(&log->after_waiting, "\n");
    }
}

static bool add_line(LightLog *log, Slice line) {
    slice_take(&line, BYTE_ORDER_MARK);
    if (slice_take(&line, LIGHT_SECTION)) {
        return start_section(log, line);
    }
    if (slice_take(&line, LIGHT_GAP)) {
        add_gap(log, "cudnnlog record left out calls here");
        return true;
    }
    if (slice_starts_with(line, LIGHT_MAGIC)) {
        return FAIL(&log->stream.problem, "this light recording needs a newer cudnnlog");
    }
    if (line.size == 0 || slice_starts_with(line, (char[]){LIGHT_MESSAGE, ' ', '\0'})) {
        return true;
    }
    char letter = 0;
    uint64_t number = 0;
    Slice rest = line;
    if (!take_start(&rest, &letter, &number)) {
        add_other_text(log, line);
        return true;
    }
    if (!log->has_section) {
        return false;
    }
    if (letter == LIGHT_RECORD && slice_find(rest, "\t") == NULL &&
        slice_find(rest, "called: ") != NULL) {
        return FAIL(&log->stream.problem, "the tabs of this light log were changed into spaces; "
                                          "ask for the file as record wrote it");
    }
    return letter == LIGHT_NEW_CALL || letter == LIGHT_REPEAT
               ? add_call(log, letter == LIGHT_NEW_CALL, number, rest)
               : add_detail(log, letter, number, rest);
}

static void read_more(LightLog *log) {
    Slice rest = slice_skip(text_slice(&log->input), log->input_used);
    if (rest.size > LONGEST_LINE) {
        log->is_in_long_line = true;
        rest.size = 0;
        add_gap(log, UNREADABLE_LINE);
    }
    text_reserve(&log->input, 0);
    memmove(log->input.data, log->input.data + log->input_used, rest.size);
    log->input.size = rest.size;
    log->input_used = 0;
    size_t got = stream_read(log->below, text_reserve(&log->input, READ_SIZE), READ_SIZE);
    log->input.size += got;
    if (got == 0) {
        log->is_at_end = true;
        if (rest.size > 0 || stream_problem(log->below) != NULL) {
            add_gap(log, "the light recording is cut here");
        }
    }
}

static void take_line(LightLog *log) {
    Slice rest = slice_skip(text_slice(&log->input), log->input_used);
    Slice line;
    if (!slice_take_until(&rest, "\n", &line)) {
        read_more(log);
        return;
    }
    log->input_used += line.size + 1;
    if (!log->is_in_long_line && !add_line(log, slice_without_suffix(line, "\r"))) {
        add_gap(log, UNREADABLE_LINE);
    }
    log->is_in_long_line = false;
    if (log->template_bytes > LIGHT_LARGEST_SECTION) {
        error_format(&log->stream.problem,
                     "a section of this light recording is over the limit of %s",
                     figure_bytes(LIGHT_LARGEST_SECTION).text);
    }
}

// A slow call stays in the queue while other threads go on.
static void print_or_requeue_first(LightLog *log) {
    Waiting *call = dequeue(log);
    if (!call->has_returned && log->open_calls <= MOST_OPEN_CALLS &&
        log->open_calls < log->waiting.count) {
        enqueue(log, call);
    } else {
        print_call(log, call);
    }
}

// Returns false at the end.
static bool advance(LightLog *log) {
    bool empties = log->is_at_end || log->after_waiting.size > 0;
    if (log->first != NULL && empties) {
        print_call(log, dequeue(log));
    } else if (log->after_waiting.size > 0) {
        text_append(&log->output, text_slice(&log->after_waiting));
        text_clear(&log->after_waiting);
    } else if (log->is_at_end) {
        if (!stream_inherit_problem(&log->stream, log->below) && !log->has_section) {
            error_format(&log->stream.problem,
                         "this is a light log without its first line, and its calls refer to "
                         "earlier ones; ask for the whole file");
        }
        return false;
    } else if (log->first != NULL && (log->waiting.count > MOST_WAITING_CALLS ||
                                      log->waiting_bytes > MOST_WAITING_BYTES)) {
        print_or_requeue_first(log);
    } else {
        take_line(log);
    }
    return stream_problem(&log->stream) == NULL;
}

static size_t read_expanded(Stream *stream, char *buffer, size_t capacity) {
    LightLog *log = (LightLog *)stream;
    if (log->output_used == log->output.size) {
        text_clear(&log->output);
        log->output_used = 0;
        // A problem ends the reading, so it is taken from below only when nothing is left to give.
        while (log->output.size < READ_SIZE && (log->output.size == 0 || log->first != NULL) &&
               advance(log)) {
        }
    }
    Slice rest = slice_skip(text_slice(&log->output), log->output_used);
    size_t size = slice_take_bytes(&rest, buffer, capacity);
    log->output_used += size;
    return size;
}

static void release(Stream *stream) {
    LightLog *log = (LightLog *)stream;
    while (log->first != NULL) {
        free_call(log, dequeue(log));
    }
    forget_templates(log);
    map_free(&log->waiting);
    text_free(&log->input);
    text_free(&log->output);
    text_free(&log->version);
    text_free(&log->after_waiting);
    stream_close(log->below);
}

// The end of a light log, as `tail` gives it, has no line that names the format. It shows in a
// record, or in a repeat and a return.
static bool is_light_log(Slice start) {
    bool has_repeat = false;
    slice_take(&start, BYTE_ORDER_MARK);
    for (Slice line; slice_take_line(&start, &line);) {
        char letter = 0;
        uint64_t number = 0;
        if (slice_starts_with(line, LIGHT_MAGIC)) {
            return true;
        }
        if (!take_start(&line, &letter, &number) || !isupper((unsigned char)letter)) {
            continue;
        }
        if (slice_starts_with(line, "CuDNN (v") && slice_find(line, "called:\t") != NULL) {
            return true;
        }
        if (letter == LIGHT_RETURN && number == 0 && has_repeat) {
            return true;
        }
        has_repeat |= letter == LIGHT_REPEAT && slice_take_unsigned(&line, &number) &&
                      slice_take(&line, " ") && slice_take_unsigned(&line, &number);
    }
    return false;
}

Stream *light_log_expand(Stream *stream) {
    if (!is_light_log(stream_start(stream))) {
        return stream;
    }
    LightLog *log = memory_zeroed(1, sizeof *log);
    log->stream = (Stream){read_expanded, .release = release};
    log->below = stream;
    log->end = &log->first;
    text_add(&log->version, "v0");
    return &log->stream;
}
