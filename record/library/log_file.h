// Writes the lines of this process's light log. Any thread may call these.
#pragma once

#include "base/light_format.h"
#include "base/text.h"

// Calls are numbered from 1 in the order of their lines.
typedef uint64_t CallNumber;

typedef struct {
    const uint64_t *items; // the distinct addresses of a call's buffers
    size_t count;
} Addresses;

// What identifies a call's template in the present section.
typedef struct {
    uint64_t section, id;
} TemplateId;

bool log_is_stopped(void);
// Tells this process from any other that records into the folder.
const char *log_tag(void);

// Writes out the lines that are held. Lines are held only while someone promises to flush again.
void log_flush(bool flushes_again);

bool log_has_template(uint64_t key);
// Adds a call as a repeat. Gives 0 if its template is not in the present section.
CallNumber log_repeat(uint64_t key, Addresses addresses);
// Adds a call whose records follow. With `template_id`, they may later serve as a template.
CallNumber log_new_call(Addresses addresses, TemplateId *template_id);
void log_keep_template(uint64_t key, TemplateId template_id);

// `rest` has no line break.
void log_add(char letter, CallNumber call, Slice rest);
// `failure` is what follows the time, or empty.
void log_return(CallNumber call, Slice failure);
// Says something in the closing summary of `record`.
void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Adds a record, as the callback gets it, in the form that a line holds.
void log_format_record(Text *text, const char *record);
void log_format_hex(Text *text, uint64_t number);
