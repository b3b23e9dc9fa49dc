// The fast path for single lines. In a log with rank labels, nearly every line is a prefix that has
// been seen before, followed by a line exactly as cuDNN wrote it. For such a line this gives the
// result that containers_unwrap, tidy_line, line_take and label_read would give together.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "parser/repair/label.h"
#include "parser/repair/line.h"
#include "parser/repair/plain_text.h"

// What is known about the prefixes, headers and trailers that have been seen. Zeroed, it is empty.
typedef struct {
    Map by_hash;
    struct Prefix *last; // of the last line
    Arena arena;
    Text probe, tidy;
    RecordCache records;
} PrefixCache;

// Consumes a line and its line end, or returns false and consumes nothing. The label is valid until
// the next call. The cursor's text has to be fit for plain_text_end. A line of the kind LINE_OTHER
// is a prefix alone, which is also its text.
bool common_line_take(Slice *cursor, PrefixCache *cache, Line *line, const Label **label);
void prefix_cache_free(PrefixCache *cache);
