// What makes the program log into the recording: variables in its environment, and the files in a
// private folder that they name.
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "record/held_table.h"
#include "record/layout_server.h"
#include "record/options.h"

// Zeroed, it is empty.
typedef struct {
    // "NAME=VALUE" sets a variable, and "NAME" removes it. The list ends with NULL.
    VECTOR(const char *) variables;
    LayoutServer server;

    char *private_folder; // or NULL
    Arena arena;
} Attachment;

// `folder` is the recording's, as an absolute path.
bool attachment_prepare(Attachment *attachment, const RecordOptions *options, const char *folder,
                        const HeldTable *held, Error *error);
// The private folder stays if a process that outlives the command may still need it.
void attachment_free(Attachment *attachment);
