#include "parser/record.h"

enum { LONGEST_FUNCTION_NAME = 200, LONGEST_TIME_LINE = 100 };

static bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

static bool take_name(Slice *cursor, Slice *name) {
    size_t size = 0;
    while (size < cursor->size && size <= LONGEST_FUNCTION_NAME &&
           is_name_character(cursor->data[size])) {
        size++;
    }
    *name = (Slice){cursor->data, size};
    *cursor = slice_skip(*cursor, size);
    return size > 0 && size <= LONGEST_FUNCTION_NAME;
}

static bool take_level(Slice *cursor, RecordLevel *level) {
    if (slice_take(cursor, "I!")) {
        *level = LEVEL_INFO;
    } else if (slice_take(cursor, "W!")) {
        *level = LEVEL_WARNING;
    } else if (slice_take(cursor, "E!")) {
        *level = LEVEL_ERROR;
    } else {
        return false;
    }
    return true;
}

static void take_line_end(Slice *cursor) {
    while (slice_take(cursor, " ") || slice_take(cursor, "\r")) {
    }
    slice_take(cursor, "\n");
}

bool record_take_header(Slice *cursor, Record *record) {
    Slice rest = *cursor;
    uint64_t version = 0;
    uint64_t build = 0;
    if (!take_level(&rest, &record->level) || !slice_take(&rest, " CuDNN (v") ||
        !slice_take_unsigned(&rest, &version) || version > UINT32_MAX ||
        (slice_take(&rest, " ") && !slice_take_unsigned(&rest, &build)) ||
        !slice_take(&rest, ") function ") || !take_name(&rest, &record->function) ||
        !slice_take(&rest, "() called:")) {
        return false;
    }
    take_line_end(&rest);
    record->version = (uint32_t)version;
    *cursor = rest;
    return true;
}

bool record_take_mark(Slice *line) {
    return slice_take(line, "i!") || slice_take(line, "w!") || slice_take(line, "e!");
}

bool record_take_pointer(Slice *cursor, uint64_t *address) {
    if (slice_take(cursor, "(nil)") || slice_take(cursor, "NULL_PTR") ||
        slice_take(cursor, "NULL")) {
        *address = 0;
        return true;
    }
    slice_take(cursor, "0x"); // Windows leaves it out.
    return slice_take_hex(cursor, address);
}

static bool parse_trailer(Slice line, Trailer *trailer) {
    Slice gpu;
    return slice_take(&line, " Process=") && slice_take_unsigned(&line, &trailer->process) &&
           slice_take(&line, "; Thread=") && slice_take_unsigned(&line, &trailer->thread) &&
           slice_take(&line, "; GPU=") && slice_take_piece(&line, ';', &gpu) &&
           slice_take(&line, " Handle=") && record_take_pointer(&line, &trailer->handle) &&
           slice_take(&line, "; StreamId=") && record_take_pointer(&line, &trailer->stream) &&
           slice_ends_with(slice_trim(line), ".");
}

// The start of the "Time: " that opens the trailer. It need not start a line: cuDNN forgets the
// line end after a null array.
static const char *find_time(Slice text) {
    const char *end = slice_find(text, " since start)");
    if (end == NULL) {
        return NULL;
    }
    Slice before = slice_between(text.data, end);
    for (size_t back = 1; back <= before.size && back <= LONGEST_TIME_LINE; back++) {
        if (slice_starts_with(slice_skip(before, before.size - back), "Time: ")) {
            return end - back;
        }
    }
    return NULL;
}

static Slice without_last_mark(Slice body) {
    Slice end = slice_skip(body, body.size >= 3 ? body.size - 3 : body.size);
    if (record_take_mark(&end)) {
        body.size -= 3;
    }
    return body;
}

// Without a trailer, the body is the run of marked lines; blank lines delimit nothing.
static Slice take_cut_body(Slice text, Record *record) {
    Slice cursor = text;
    Slice rest = text;
    Slice line;
    while (slice_take_line(&cursor, &line)) {
        if (record_take_mark(&line)) {
            rest = cursor;
        } else if (slice_trim(line).size > 0) {
            break;
        }
    }
    record->body = slice_between(text.data, rest.data);
    record->cut = true;
    return rest;
}

Slice record_take_body(Slice text, Record *record) {
    const char *time = find_time(text);
    if (time == NULL) {
        return take_cut_body(text, record);
    }
    record->body = without_last_mark(slice_between(text.data, time));
    Slice rest = slice_between(time, slice_end(text));
    Slice line = {0};
    slice_take_line(&rest, &line);
    slice_take(&line, "Time: ");
    slice_take_piece(&line, ' ', &record->time);

    Slice cursor = rest;
    while (slice_take_line(&cursor, &line)) {
        if (record_take_mark(&line)) {
            record->has_trailer = parse_trailer(line, &record->trailer);
            return cursor;
        }
        if (slice_trim(line).size > 0) {
            break;
        }
    }
    return rest;
}

bool record_opens_with(Slice body, const char *text) {
    Slice line;
    return slice_take_line(&body, &line) && slice_find(line, text) != NULL;
}
