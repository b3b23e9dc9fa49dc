// Writes fields over a logged block, to turn the arguments of one call into those of another.
// The logged fields are not changed: new ones go in front and hide those of the same name.
#pragma once

#include "replay/plan/recipe.h"

// The most items that an array is made up with.
enum { EDIT_LONGEST_ARRAY = 1 << 22 };

typedef struct {
    RecipeStore *store;
    Recipe *recipe; // that assumptions are noted on; may be NULL
    Field *block;
} Edit;

Edit edit_begin(RecipeStore *store, Recipe *recipe, const Field *block);
// An empty block of a type, added under `name`.
Edit edit_add_block(const Edit *edit, const char *name, const char *type);

// A copy of the block `name`, which takes its place.
Edit edit_within(const Edit *edit, const char *name);
// A packed tensor descriptor.
void edit_add_shape(const Edit *edit, const char *name, int64_t type, Integers dims);

// Names are those of field_at.
const Field *edit_get(const Edit *edit, const char *names);
// Empty if the field is no array.
Integers edit_integers(const Edit *edit, const char *names);
// The integer in a field, or `otherwise`.
int64_t edit_integer(const Edit *edit, const char *names, int64_t otherwise);

void edit_set(const Edit *edit, const char *name, const char *type, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void edit_set_integer(const Edit *edit, const char *name, int64_t value);
void edit_set_integers(const Edit *edit, const char *name, Integers values);
// Too large a count leaves the field unreadable.
void edit_set_repeated(const Edit *edit, const char *name, int64_t count, int64_t value);
void edit_set_null(const Edit *edit, const char *name);
// A device buffer of the replay's own.
void edit_set_new_buffer(const Edit *edit, const char *name);
// The same for several names, with spaces between them.
void edit_set_nulls(const Edit *edit, const char *names);
void edit_set_new_buffers(const Edit *edit, const char *names);
// Adds `source` under another name; nothing if it is NULL.
void edit_adopt(const Edit *edit, const char *name, const Field *source);
// "new=old new=old ...", with every old name looked up before the first is changed.
void edit_rename(const Edit *edit, const char *pairs);
void edit_assume(const Edit *edit, const char *assumption);
