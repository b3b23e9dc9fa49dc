// The arguments of a call as a tree of typed values. A logged record is decoded into such a tree
// once. Other sources of calls build the tree directly, with model/values/edit.h.
#pragma once

#include "parser/records/addresses.h"
#include "parser/records/fields.h"

enum { ADDRESS_NOT_LOGGED = -1 };

typedef enum {
    FORM_BLOCK,      // a descriptor, whose fields are its children
    FORM_NULL,       // a descriptor, array or scalar that was passed as a null pointer
    FORM_INTEGER,    // also an enum or a boolean
    FORM_UNSIGNED,   // an integer above INT64_MAX, such as a seed
    FORM_REAL,       // a number that is not written as an integer
    FORM_INTEGERS,   // an array
    FORM_POINTER,    // to a buffer
    FORM_STREAM,     // a CUDA stream, or a handle that is printed as its stream
    FORM_TEXT,       // any other value, such as a name
    FORM_UNREADABLE, // a line that is no field, or a pointer that is no number
} ArgumentForm;

typedef struct Argument {
    ArgumentForm form;
    Slice name, type; // as cuDNN logs them
    // The name of an enum's value, or else the value as it was logged. Empty for a made-up number.
    Slice symbol;
    int64_t integer;
    double real;
    bool is_number; // `real` is set, as it is for any number that is no enum or boolean
    bool is_null;
    Integers integers;
    uint64_t address;
    int address_index; // among the addresses that call_hash gives, or ADDRESS_NOT_LOGGED
    const struct Argument *first, *next; // the first child, and the next sibling
} Argument;

// Decodes a field and its children, leaving out the child `except` unless that is NULL. The result
// lives in the arena, and points into the text that the fields point into.
const Argument *argument_decode(const Field *field, const Field *except,
                                const AddressList *addresses, Arena *arena);
// The fields that cuDNN would have logged for these arguments. Whatever has to print a call that
// has no record gets its text here.
const Field *argument_as_field(const Argument *argument, Arena *arena);
// A copy of the whole tree, whose names and arrays are shared with the original.
Argument *argument_copy(const Argument *argument, Arena *arena);

#define FOR_EACH_ARGUMENT(child, parent)                                                           \
    for (const Argument *child = argument_first(parent); child != NULL; child = child->next)

// Every function below takes a NULL argument as "not there".
static inline const Argument *argument_first(const Argument *parent) {
    return parent != NULL ? parent->first : NULL;
}

static inline bool argument_is_null(const Argument *argument) {
    return argument != NULL && argument->is_null;
}

static inline Slice argument_symbol(const Argument *argument) {
    return argument != NULL ? argument->symbol : (Slice){0};
}

// The first child that has one of the names in "name|olderName".
const Argument *argument_child(const Argument *parent, const char *names);
// The same through blocks: "rnnDesc.dropoutDesc.seed".
const Argument *argument_at(const Argument *parent, const char *path);

// These give false, and leave the value alone, if the argument is not of that kind.
bool argument_integer(const Argument *argument, int64_t *value);
bool argument_unsigned(const Argument *argument, uint64_t *value);
bool argument_real(const Argument *argument, double *value);
bool argument_integers(const Argument *argument, Integers *integers);

// The integer at a path, or `otherwise`.
int64_t integer_at(const Argument *parent, const char *path, int64_t otherwise);
// The number at a path, or `otherwise`.
double real_at(const Argument *parent, const char *path, double otherwise);
// The array at a path, which is empty if there is none.
Integers integers_at(const Argument *parent, const char *path);
