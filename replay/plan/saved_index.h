// Puts saved index data in the place of what the planner made up, and checks its range.
#pragma once

#include "replay/plan/saved_call.h"

// Replaces a legacy call's host arrays and its lists of integers, and adds their names to `used`.
// False if the file's arrays cannot be this call's.
bool saved_index_replace_arrays(Recipe *recipe, const SavedFile *file, const Argument *logged,
                                Arena *arena, Text *used, Error *error);

// Sets `bad_index`, and gives ragged tensors the room that the saved offsets need. The saved
// buffers have to have their bytes.
void saved_index_check(Recipe *recipe, SavedCall *saved, const CallValues *values, Arena *arena);

// Enlarges a buffer whose size the log does not give.
void buffer_make_room(Buffer *buffer, uint64_t bytes);
// The graph's tensor in a buffer, or NULL.
const GraphTensor *tensor_of_buffer(const Recipe *recipe, const CallValues *values, size_t buffer);
