// Files of the source tree that the assembler builds into the program.
#pragma once

#include "base/slice.h"

// Defines `name` as the files that `embed_files` in cmake/Layers.cmake lists for this source file.
// It holds the path and the text of each file as two strings, and ends with an empty path.
#define EMBEDDED_FILES(name)                                                                       \
    __asm__(".pushsection .rodata\n" #name ":\n.include \"" EMBEDDED_LIST                          \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char(name)[] __attribute__((visibility("hidden")))

// The text is empty if `files` has no such path.
static inline Slice embedded_file(const char *files, Slice path) {
    for (const char *name = files; *name != '\0';) {
        Slice text = slice_of(name + strlen(name) + 1);
        if (slice_is(path, name)) {
            return text;
        }
        name = text.data + text.size + 1;
    }
    return slice_of("");
}
