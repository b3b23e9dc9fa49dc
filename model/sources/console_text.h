// A stretch of console text, in which a message may be spread over lines in any way.
#pragma once

#include "base/memory.h"
#include "base/text.h"

// No message is longer than this.
enum { LONGEST_CONSOLE_MESSAGE = 64 * 1024 };

typedef struct {
    uint64_t number;
    size_t start, joined_start;
} ConsoleLine;

// Zeroed, it is empty.
typedef struct {
    Text lines;
    // The same without spaces, line ends, backslashes and quoting marks. So a message reads the
    // same after a terminal has wrapped it, a mail has quoted it or a logger has put it into a
    // string.
    Text joined;
    VECTOR(ConsoleLine) index;
    size_t fresh_lines; // only messages that start in this many lines are to be read now
} ConsoleText;

void console_text_add(ConsoleText *text, uint64_t number, Slice line);
// Fills `joined`.
void console_text_join(ConsoleText *text);
// Forgets the first `fresh_lines`.
void console_text_advance(ConsoleText *text);
void console_text_free(ConsoleText *text);

// The line that holds a place in `lines` or in `joined`.
const ConsoleLine *console_text_line(const ConsoleText *text, const char *place);
static inline bool console_text_is_fresh(const ConsoleText *text, const char *place) {
    return (size_t)(console_text_line(text, place) - text->index.items) < text->fresh_lines;
}

// At most `size` bytes of a text: those before a place in it, or those from that place on.
Slice slice_before(Slice text, const char *place, size_t size);
Slice slice_from(Slice text, const char *place, size_t size);
// Where the needle last starts, or NULL.
const char *slice_find_last(Slice text, const char *needle);
