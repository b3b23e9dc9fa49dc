// The body of a record as a tree of fields. Fields are a list, not a map: names may repeat or be
// empty, and unknown ones pass through.
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { FIELD_DEPTH_LIMIT = 32, POINTER_TEXT_SIZE = 40 };

typedef enum {
    FIELD_BLOCK,   // name: type=T:
    FIELD_VALUE,   // name: type=T; val=V;
    FIELD_ADDRESS, // name: location=T; addr=V;
    FIELD_STREAM,  // name: type=T; streamId=V;
    FIELD_TEXT,    // anything else; all of it is the value
} FieldKind;

typedef struct Field {
    FieldKind kind;
    Slice name, type, value;
    const struct Field *first, *next; // first child, next sibling
} Field;

typedef struct {
    Field root;
    Slice unreadable; // the first marked line that is no field, if there is one
    bool too_deep;    // some fields are nested past the limit, and stand higher than they should
} FieldTree;

// The tree lives in the arena and points into `body`. The torn last line of a cut body is left out.
const FieldTree *fields_parse(Arena *arena, Slice body, bool cut);

// Reads one line, without its mark, as a field without children. False if it is none.
bool field_parse_line(Slice line, Field *field);

// Says why the tree cannot be trusted, if that is so.
bool fields_check(const FieldTree *tree, Error *error);

#define FOR_EACH_FIELD(child, parent)                                                              \
    for (const Field *child = field_first(parent); child != NULL; child = child->next)

// Every function below takes a NULL field as "not there".
static inline const Field *field_first(const Field *parent) {
    return parent != NULL ? parent->first : NULL;
}

// The first child that has one of the names in "name|olderName".
const Field *field_child(const Field *parent, const char *names);
// The same through blocks: "rnnDesc.dropoutDesc.seed".
const Field *field_at(const Field *parent, const char *path);
bool field_is_null(const Field *field);

// A number, true or false, or the number of an enum: "CUDNN_DATA_HALF (2)".
bool field_integer(const Field *field, int64_t *value);
bool field_unsigned(const Field *field, uint64_t *value);
bool field_real(const Field *field, double *value);
bool field_pointer(const Field *field, uint64_t *address);
// The value as it is logged, but for a Windows pointer, which is given as on Linux.
Slice field_text(const Field *field, char room[static POINTER_TEXT_SIZE]);
// The value without an enum's number or a string's quotes.
Slice field_symbol(const Field *field);

typedef struct {
    const int64_t *items;
    size_t count;
} Integers;

// "[1,2,3]". A fraction, "[1/2]", gives two items.
bool field_integers(const Field *field, Arena *arena, Integers *integers);
