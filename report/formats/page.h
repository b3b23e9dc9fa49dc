// Text for people: labelled paragraphs, wrapped, with everything from a log made printable.
#pragma once

#include <stdio.h>

#include "report/formats/html.h"

typedef enum { TONE_PLAIN, TONE_GOOD, TONE_DOUBT, TONE_BAD } Tone;

typedef struct {
    FILE *out;
    Html *html; // NULL unless the text goes into a web page
    bool colour;
    size_t width;     // 0 for no wrapping
    bool names_files; // the job has several
    Text place;
} Page;

// Colour and wrapping are for terminals only, and NO_COLOR switches the colour off.
Page page_open(FILE *out, const Job *job);
Page page_open_html(Html *html, const Job *job);
void page_close(Page *page);

// An empty label continues the paragraph above on a new line.
void page_line(Page *page, Tone tone, const char *label, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// How many items of a list are shown, and the line that counts the rest, if there are any.
static inline size_t page_limit(size_t count, size_t most, bool all) {
    return all || count < most ? count : most;
}
void page_more(Page *page, size_t hidden);

// "call 16, line 123", with the file in a job of several. Valid until the next call.
const char *page_place(Page *page, const CallPlace *place);

// Paragraphs that summary and replay share.
void page_damage(Page *page, const Job *job, size_t most);
void page_operation(Page *page, const char *label, uint64_t count, const Operation *operation,
                    bool with_knobs, const char *tail);
