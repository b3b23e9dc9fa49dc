// The JSON that cuDNN logs, as a tree that points into the log's text. It is not strict JSON:
// Infinity and NaN stand in it without quotes, and its integers have all 64 bits.
#pragma once

#include "base/arena.h"

typedef enum { LOGGED_OBJECT, LOGGED_ARRAY, LOGGED_STRING, LOGGED_WORD } LoggedKind;

typedef struct LoggedJson {
    LoggedKind kind; // a word is a number, true, false, null, Infinity or NaN
    uint32_t count;  // of its members or items
    Slice name;      // empty unless it is a member of an object
    Slice text;      // as it is logged, but a string has no quotes
    const struct LoggedJson *first, *next;
} LoggedJson;

// NULL unless the text is one JSON object. The tree lives in the arena.
const LoggedJson *logged_json_parse(Slice text, Arena *arena);

// These take NULL as "not there".
#define FOR_EACH_JSON(item, parent)                                                                \
    for (const LoggedJson *item = logged_json_first(parent); item != NULL; item = item->next)

static inline const LoggedJson *logged_json_first(const LoggedJson *parent) {
    return parent != NULL ? parent->first : NULL;
}

const LoggedJson *logged_json_member(const LoggedJson *object, Slice name);
// A whole number, true or false, or the name of one of cuDNN's constants. Quotes make no
// difference.
bool logged_json_integer(const LoggedJson *item, int64_t *value);
bool logged_json_real(const LoggedJson *item, double *value);
