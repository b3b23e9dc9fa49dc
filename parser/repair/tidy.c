#include "parser/repair/tidy.h"

#include "base/memory.h"

static const struct {
    const char *odd, *plain;
} replacements[] = {
    {"\t", "    "},   {"\u00a0", " "},  {"\u2002", " "},  {"\u2003", " "},
    {"\u2007", " "},  {"\u2009", " "},  {"\u202f", " "},  {"\u200b", ""},
    {"\ufeff", ""},   {"\u201c", "\""}, {"\u201d", "\""}, {"\u2026", "..."},
    {"&quot;", "\""}, {"&amp;", "&"},   {"&lt;", "<"},    {"&gt;", ">"},
    {"&apos;", "'"},  {"&nbsp;", " "},  {"<br>", ""},     {"<br/>", ""},
    {"<br />", ""},   {"\\n", " "},     {"\\r", ""},      {"\\_", "_"},
    {"\\[", "["},     {"\\]", "]"},     {"\\!", "!"},     {"\\*", "*"},
    {"\\\"", "\""},   {"\xa0", " "}, // the no-break space of Windows-1252
};

// Works on signed bytes and on vectors of them.
#define MAY_BE_ODD(byte)                                                                           \
    (((byte) < ' ') | ((byte) > '~') | ((byte) == '&') | ((byte) == '<') | ((byte) == '\\'))

static bool take_escape_sequence(Slice *cursor) {
    size_t size = 2;
    if (!slice_starts_with(*cursor, "\x1b[")) {
        return slice_take(cursor, "\x1b(B");
    }
    while (size < cursor->size && cursor->data[size] >= ' ' && cursor->data[size] < '@') {
        size++;
    }
    *cursor = slice_skip(*cursor, size < cursor->size ? size + 1 : size);
    return true;
}

static bool take_numeric_entity(Slice *cursor, Text *tidy) {
    Slice rest = *cursor;
    uint64_t code = 0;
    bool read =
        slice_take(&rest, "&#") &&
        (slice_take(&rest, "x") ? slice_take_hex(&rest, &code) : slice_take_unsigned(&rest, &code));
    code = code == 0xa0 ? ' ' : code;
    if (!read || !slice_take(&rest, ";") || code < ' ' || code > '~') {
        return false;
    }
    text_append(tidy, (Slice){&(char){(char)code}, 1});
    *cursor = rest;
    return true;
}

static void take_odd_character(Slice *cursor, Text *tidy) {
    if (take_escape_sequence(cursor) || take_numeric_entity(cursor, tidy)) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        if (replacements[i].odd[0] == cursor->data[0] && slice_take(cursor, replacements[i].odd)) {
            text_add(tidy, replacements[i].plain);
            return;
        }
    }
    size_t size = printable_length(*cursor);
    text_append(tidy, (Slice){cursor->data, size > 0 ? size : 1});
    *cursor = slice_skip(*cursor, size > 0 ? size : 1);
}

static Slice without_end_spaces(Slice line) {
    while (line.size > 0 && (line.data[line.size - 1] == ' ' || line.data[line.size - 1] == '\r')) {
        line.size--;
    }
    return line;
}

static bool is_plain(Slice line) {
    typedef signed char Bytes __attribute__((vector_size(16)));
    typedef uint64_t Words __attribute__((vector_size(16)));
    Bytes odd = {0};
    for (size_t done = 0; line.size >= sizeof odd && done < line.size; done += sizeof odd) {
        Bytes bytes; // The last block overlaps the one before it.
        memcpy(&bytes, line.data + (done + sizeof odd < line.size ? done : line.size - sizeof odd),
               sizeof bytes);
        odd |= MAY_BE_ODD(bytes);
    }
    for (size_t i = 0; line.size < sizeof odd && i < line.size; i++) {
        if (MAY_BE_ODD((signed char)line.data[i])) {
            return false;
        }
    }
    return (((Words)odd)[0] | ((Words)odd)[1]) == 0;
}

Slice tidy_line(Slice line, Text *scratch) {
    line = without_end_spaces(line);
    if (is_plain(line)) {
        return line;
    }
    text_clear(scratch);
    while (line.size > 0) {
        size_t plain = 0;
        while (plain < line.size && !MAY_BE_ODD((signed char)line.data[plain])) {
            plain++;
        }
        text_append(scratch, (Slice){line.data, plain});
        line = slice_skip(line, plain);
        if (line.size > 0) {
            take_odd_character(&line, scratch);
        }
    }
    return without_end_spaces(text_slice(scratch));
}

bool tidy_has_binary(Slice line) {
    for (bool plain = is_plain(line); !plain && line.size > 0;) {
        size_t size = printable_length(line);
        if (size == 0) {
            return true;
        }
        line = slice_skip(line, size);
    }
    return false;
}

size_t tidy_count_controls(Slice line) {
    size_t count = 0;
    for (size_t i = 0; i < line.size; i++) {
        unsigned char byte = (unsigned char)line.data[i];
        count += byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\x1b';
    }
    return count;
}
