// The recorder's side of record/library/held_lines.h.
#pragma once

#include <stdbool.h>

#include "record/library/held_lines.h"

// Zeroed, there is none, and the library writes every line at once.
typedef struct {
    HeldLinesTable *shared;
    int file;
} HeldTable;

void held_table_open(HeldTable *table);
// Adds to the log the lines that its process held when it ended. Returns false if the log lacks its
// end all the same.
bool held_table_complete_log(const HeldTable *table, const char *path);
void held_table_close(HeldTable *table);
