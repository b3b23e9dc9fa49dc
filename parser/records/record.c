#include "parser/records/record.h"

#include "base/bytes.h"

enum { LONGEST_FUNCTION_NAME = 200, LONGEST_TIME_LINE = 100 };

#define ENDS_NAME(byte)                                                                            \
    (((((byte) | 0x20) < 'a') | (((byte) | 0x20) > 'z')) & (((byte) < '0') | ((byte) > '9')) &     \
     ((byte) != '_'))

static bool take_name(Slice *cursor, Slice *name) {
    const char *end = cursor->data;
    const char *limit =
        end + (cursor->size <= LONGEST_FUNCTION_NAME ? cursor->size : LONGEST_FUNCTION_NAME + 1);
    BYTES_ADVANCE_UNTIL(end, limit, ENDS_NAME)
    size_t size = (size_t)(end - cursor->data);
    *name = (Slice){cursor->data, size};
    *cursor = slice_skip(*cursor, size);
    return size > 0 && size <= LONGEST_FUNCTION_NAME;
}

bool record_take_level(Slice *cursor, RecordLevel *level) {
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

const char *record_find_title(Slice text) {
    const char *found = slice_find(text, "uDNN (v");
    return found != NULL && found > text.data ? found - 1 : NULL;
}

bool record_take_title(Slice *cursor, Record *record) {
    Slice rest = *cursor;
    uint64_t version = 0;
    uint64_t build = UINT32_MAX;
    if (!(slice_take(&rest, "CuDNN (v") || slice_take(&rest, "cuDNN (v")) ||
        !slice_take_unsigned(&rest, &version) || version == 0 || version > UINT32_MAX ||
        (slice_take(&rest, " ") && !slice_take_unsigned(&rest, &build)) ||
        !slice_take(&rest, ") function ") || !take_name(&rest, &record->function) ||
        !slice_take(&rest, "() called:")) {
        return false;
    }
    record->version = (uint32_t)version;
    record->build = (uint32_t)(build + 1);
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

// `rest` is what follows the stream's address.
static bool parse_end_of_trailer(Slice rest, Trailer *trailer) {
    Slice before;
    rest = slice_trim(rest);
    trailer->tf32_override = !slice_take_until(&rest, "; NVIDIA_TF32_OVERRIDE=", &before)
                                 ? TF32_NOT_OVERRIDDEN
                             : slice_is(rest, "0.") ? TF32_FORCED_OFF
                             : slice_is(rest, "1.") ? TF32_FORCED_ON
                                                    : TF32_OTHER_VALUE;
    return slice_ends_with(rest, ".");
}

static bool take_gpu(Slice *line, Trailer *trailer) {
    Slice text;
    uint64_t number = 0;
    if (!slice_take_piece(line, ';', &text)) {
        return false;
    }
    bool is_logged = slice_take_unsigned(&text, &number) && number < UINT32_MAX;
    trailer->gpu = is_logged ? (uint32_t)number + 1 : 0;
    return true;
}

static bool parse_trailer(Slice line, Trailer *trailer) {
    return slice_take(&line, " Process=") && slice_take_unsigned(&line, &trailer->process) &&
           slice_take(&line, "; Thread=") && slice_take_unsigned(&line, &trailer->thread) &&
           slice_take(&line, "; GPU=") && take_gpu(&line, trailer) &&
           slice_take(&line, " Handle=") && record_take_pointer(&line, &trailer->handle) &&
           slice_take(&line, "; StreamId=") && record_take_pointer(&line, &trailer->stream) &&
           parse_end_of_trailer(line, trailer);
}

// The start of the "Time: " that opens the trailer. It need not start a line: cuDNN forgets the
// line end after a null array.
static const char *find_time(Slice text) {
    const char *end = slice_find(text, " since start)");
    if (end == NULL) {
        return NULL;
    }
    Slice before = slice_between(text.data, end);
    before =
        slice_skip(before, before.size > LONGEST_TIME_LINE ? before.size - LONGEST_TIME_LINE : 0);
    for (const char *at = end;
         (at = memrchr(before.data, 'T', (size_t)(at - before.data))) != NULL;) {
        if (slice_starts_with(slice_between(at, end), "Time: ")) {
            return at;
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

bool record_read_unaltered_header(Slice line, RecordCache *cache, Record *record) {
    typeof(cache->headers[0]) *cached = &cache->headers[line.size % CACHED_LINE_SIZE];
    if (line.size < CACHED_LINE_SIZE && cached->version != 0 &&
        memcmp(cached->line, line.data, line.size) == 0) {
        record->function = (Slice){line.data + cached->name_offset, cached->name_size};
        record->version = cached->version;
        record->build = cached->build;
        return true;
    }
    Slice rest = slice_skip(line, strlen("I! "));
    if (!record_take_title(&rest, record) || rest.size > 0) {
        return false;
    }
    if (line.size < CACHED_LINE_SIZE) {
        memcpy(cached->line, line.data, line.size);
        cached->name_offset = (size_t)(record->function.data - line.data);
        cached->name_size = record->function.size;
        cached->version = record->version;
        cached->build = record->build;
    }
    return true;
}

static bool read_unaltered_trailer(Slice line, RecordCache *cache, Trailer *trailer) {
    if (line.size >= CACHED_LINE_SIZE || !slice_starts_with(line, "i! ")) {
        return false;
    }
    typeof(cache->trailers[0]) *cached = &cache->trailers[line.size];
    if (memcmp(cached->line, line.data, line.size) != 0) {
        // Another '!' would be a header in mid-line.
        Slice text = slice_skip(line, strlen("i!"));
        trailer->writer = 0;
        if (memchr(text.data, '!', text.size) != NULL || !parse_trailer(text, trailer)) {
            return false;
        }
        memcpy(cached->line, line.data, line.size);
        cached->trailer = *trailer;
    }
    *trailer = cached->trailer;
    return true;
}

// For lines that are nothing but the time and the trailer, as cuDNN writes them.
static bool read_unaltered_ending(Slice lines, RecordCache *cache, Record *record) {
    const char *end = slice_end(lines);
    const char *time_end = bytes_find(lines.data, end, '\n');
    Slice time = slice_between(lines.data, time_end);
    if (end - time_end < 2 || time.size > LONGEST_TIME_LINE || !slice_take(&time, "i! Time: ") ||
        !slice_ends_with(time, " since start)") || bytes_find(time_end + 1, end, '\n') != end - 1 ||
        !read_unaltered_trailer(slice_between(time_end + 1, end - 1), cache, &record->trailer)) {
        return false;
    }
    record->has_trailer = true;
    record->cut = false;
    record->body = (Slice){lines.data, 0};
    record->time = slice_between(time.data, bytes_find(time.data, time_end, ' '));
    record->ending = lines;
    return true;
}

void record_split_body(Slice lines, RecordCache *cache, Record *record) {
    if (read_unaltered_ending(lines, cache, record)) {
        return;
    }
    const char *end = slice_end(lines);
    Slice whole = slice_without_suffix(lines, "\n");
    const char *line_end = whole.size > 0 ? memrchr(whole.data, '\n', whole.size) : NULL;
    Slice last = line_end != NULL ? slice_between(line_end + 1, slice_end(whole)) : whole;
    if (slice_starts_with(last, "i! Process=")) {
        lines.size = whole.size - last.size;
        record->has_trailer = parse_trailer(slice_skip(last, strlen("i!")), &record->trailer);
    }
    const char *time = find_time(lines);
    record->cut = time == NULL;
    record->body = lines;
    if (time != NULL) {
        record->body = without_last_mark(slice_between(lines.data, time));
        Slice rest = slice_between(time + strlen("Time: "), slice_end(lines));
        slice_take_piece(&rest, ' ', &record->time);
    }
    record->ending = slice_between(slice_end(record->body), end);
}

// The start of the line that ends at `end`. It lies after `first_line_end`.
static const char *start_of_line(const char *first_line_end, const char *end) {
    for (; end - first_line_end >= (long)sizeof(Bytes); end -= sizeof(Bytes)) {
        unsigned line_ends = bytes_mask(bytes_load(end - sizeof(Bytes)) == '\n');
        if (line_ends != 0) {
            return end - sizeof(Bytes) + (32 - __builtin_clz(line_ends));
        }
    }
    while (end[-1] != '\n') {
        end--;
    }
    return end;
}

bool record_take_unaltered(Slice *cursor, const char *time_end, RecordCache *cache,
                           Record *record) {
    const char *start = cursor->data;
    const char *end = start + cursor->size;
    if (time_end == end || *time_end != '\n' ||
        !slice_ends_with(slice_between(start, time_end), " since start)")) {
        return false;
    }
    const char *header_end = bytes_find(start, end, '\n');
    const char *trailer_limit =
        end - time_end > CACHED_LINE_SIZE ? time_end + CACHED_LINE_SIZE : end;
    const char *trailer_end = bytes_find(time_end + 1, trailer_limit, '\n');
    if (header_end == time_end || trailer_end == trailer_limit) {
        return false;
    }
    const char *time_start = start_of_line(header_end, time_end);
    Slice time = slice_between(time_start, time_end);
    Slice body = slice_between(header_end + 1, time_start);
    if (!slice_take(&time, "i! Time: ") || (body.size > 0 && !slice_starts_with(body, "i!     ")) ||
        !record_read_unaltered_header(slice_between(start, header_end), cache, record) ||
        !read_unaltered_trailer(slice_between(time_end + 1, trailer_end), cache,
                                &record->trailer)) {
        return false;
    }
    record->level = LEVEL_INFO;
    record->body = body;
    record->cut = record->flat = false;
    record->size_limit = 0;
    record->time = slice_between(time.data, bytes_find(time.data, time_end, ' '));
    record->ending = slice_between(time_start, trailer_end + 1);
    record->has_trailer = true;
    *cursor = slice_between(trailer_end + 1, end);
    return true;
}

void record_format(Text *text, const Record *record) {
    text_printf(text, "\n%c! CuDNN (v%u", "IWE"[record->level], record -> version);
    if (record->build > 0) {
        text_printf(text, " %u", record->build - 1);
    }
    text_printf(text, ") function %.*s() called:\n", SLICE_ARGS(record->function));
    size_t start = text->size;
    Slice ending = record->ending;
    text_append(text, record->body);
    // A cut record is written without its time, since with a time it would be read back as whole.
    const char *trailer = record->cut ? slice_find(ending, "i! Process=") : ending.data;
    text_append(text, trailer != NULL ? slice_between(trailer, slice_end(ending)) : (Slice){0});
    for (size_t i = start; record->level != LEVEL_INFO && i < text->size; i++) {
        if (text->data[i - 1] == '\n' && slice_starts_with(slice_skip(text_slice(text), i), "i!")) {
            text->data[i] = "iwe"[record->level];
        }
    }
    text_add(text, "\n");
}

bool record_opens_with(Slice body, const char *text) {
    Slice line;
    return slice_take_line(&body, &line) && slice_find(line, text) != NULL;
}
