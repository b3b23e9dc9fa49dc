// Builds the arguments of a call, or turns those of one call into those of another. The original
// is not changed: a new value goes in front of the block, and hides any that has the same name.
#pragma once

#include "base/memory.h"
#include "model/values/tensor.h"

// The most items that an array is made up with.
enum { EDIT_LONGEST_ARRAY = 1 << 22 };

// What had to be made up because the log lacks it, in sentences for the user.
typedef VECTOR(const char *) Assumptions;

// Adds the sentence unless it is there already. The sentence has to outlive the list.
void assumptions_add(Assumptions *assumptions, const char *assumption);

typedef struct {
    Arena *arena;
    Assumptions *assumptions; // NULL if they are not wanted
    Argument *block;
} Edit;

typedef void ArgumentEdit(const Edit *edit);

// Starts from the values in `block`, which may be NULL.
Edit edit_begin(Arena *arena, Assumptions *assumptions, const Argument *block);
// Adds an empty block of a type.
Edit edit_add_block(const Edit *edit, const char *name, const char *type);
// Adds a copy of the block `name`, which takes its place.
Edit edit_within(const Edit *edit, const char *name);
// Adds the descriptor of a packed tensor.
void edit_add_shape(const Edit *edit, const char *name, int64_t type, Integers dims);

// These three take a path, as argument_at does.
const Argument *edit_get(const Edit *edit, const char *path);
Integers edit_integers(const Edit *edit, const char *path);
int64_t edit_integer(const Edit *edit, const char *path, int64_t otherwise);

void edit_set_integer(const Edit *edit, const char *name, int64_t value);
void edit_set_enum(const Edit *edit, const char *name, const char *type, int64_t value);
// A number that is passed by pointer in one of cuDNN's data types, such as alpha.
void edit_set_scalar(const Edit *edit, const char *name, int64_t data_type, double value);
// The items are copied.
void edit_set_integers(const Edit *edit, const char *name, Integers values);
// Too large a count leaves the argument unreadable.
void edit_set_repeated(const Edit *edit, const char *name, int64_t count, int64_t value);
// The call can then not be reissued.
void edit_set_unreadable(const Edit *edit, const char *name);
void edit_set_pointer(const Edit *edit, const char *name, uint64_t address, int address_index);
// These two take several names, with spaces between them. A new buffer is one that the replay
// provides, and that has no logged address.
void edit_set_null(const Edit *edit, const char *names);
void edit_set_new_buffer(const Edit *edit, const char *names);
// Adds `source` under another name, unless it is NULL.
void edit_adopt(const Edit *edit, const char *name, const Argument *source);
// Takes "new=old new=old ...". Every old name is looked up before the first is changed.
void edit_rename(const Edit *edit, const char *pairs);
void edit_assume(const Edit *edit, const char *assumption);
// For a block that was built from nothing: puts its values in the order in which they were set.
void edit_finish_in_order(const Edit *edit);
