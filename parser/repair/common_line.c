#include "parser/repair/common_line.h"

#include <endian.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "parser/records/listener.h"
#include "parser/repair/tidy.h"

enum { LONGEST_PREFIX = 256, MOST_PREFIXES = 8192 };

typedef struct Prefix {
    Slice raw;
    struct Prefix *follower; // the prefix that came after it last time, and is tried first
    bool is_harmless;        // it does not change how the rest of a line is read
    // A blank line of cuDNN's leaves the prefix alone on its line. This is that line as tidy text.
    // It is empty if such a line has not come yet, or is more than text.
    Slice alone;
    Label label;
} Prefix;

static const char *find_mark_or_line_end(const char *at) {
    for (;; at += sizeof(Bytes)) {
        Bytes byte = bytes_load(at);
        unsigned stops = bytes_mask((byte == '!') | (byte == '\n') | (byte == '\0'));
        if (stops != 0) {
            return at + __builtin_ctz(stops);
        }
    }
}

// The prefix is tidied with a mark after it, since an unfinished colour code would swallow the
// mark.
static void study_prefix(PrefixCache *cache, Slice raw, Prefix *prefix) {
    text_clear(&cache->probe);
    text_append(&cache->probe, raw);
    text_add(&cache->probe, "i!");
    Slice marked = tidy_line(text_slice(&cache->probe), &cache->tidy);
    Slice tidy = slice_without_suffix(marked, "i!");
    prefix->is_harmless = tidy.size < marked.size && slice_find(raw, "{") == NULL &&
                          slice_find(raw, " std") == NULL && slice_find(tidy, "!") == NULL &&
                          record_find_title(tidy) == NULL &&
                          (tidy.size == 0 || !is_word_character(tidy.data[tidy.size - 1]));
    if (prefix->is_harmless) {
        prefix->raw = (Slice){arena_copy(&cache->arena, raw), raw.size};
        label_read(tidy, &prefix->label);
    }
}

static Prefix *add_prefix(PrefixCache *cache, Slice raw, uint64_t hash) {
    if (cache->by_hash.count == MOST_PREFIXES) {
        map_free(&cache->by_hash);
        arena_reset(&cache->arena);
        cache->last = NULL;
    }
    Prefix *prefix = ARENA_NEW(&cache->arena, Prefix, 1);
    study_prefix(cache, raw, prefix);
    map_put(&cache->by_hash, hash, prefix);
    return prefix;
}

// Most prefixes are short enough to be their own key. A prefix holds no NUL.
static uint64_t key_of(Slice raw) {
    if (raw.size == 0 || raw.size > sizeof(uint64_t)) {
        return hash_slice(0, raw);
    }
    uint64_t bytes = 0;
    memcpy(&bytes, raw.data, sizeof bytes);
    return le64toh(bytes) << (8 * (sizeof bytes - raw.size));
}

// Gives the harmless prefix that stands before the line's mark, or is known and stands alone.
static Prefix *look_up_prefix(PrefixCache *cache, const char *line) {
    const char *stop = find_mark_or_line_end(line);
    Slice raw = slice_between(line, stop);
    if (raw.size == 0 || raw.size > LONGEST_PREFIX || *stop == '\0') {
        return NULL;
    }
    raw.size -= *stop == '!' || stop[-1] == '\r';
    uint64_t hash = key_of(raw);
    Prefix *prefix = map_get(&cache->by_hash, hash);
    prefix = prefix == NULL && *stop == '!' ? add_prefix(cache, raw, hash) : prefix;
    return prefix != NULL && prefix->is_harmless ? prefix : NULL;
}

static bool is_prefix_of(const Prefix *prefix, Slice line) {
    size_t size = prefix->raw.size;
    if (line.size < size + 2 || (line.data[size + 1] != '!' && line.data[size] != '\n')) {
        return false;
    }
    if (size > sizeof(Bytes)) {
        return memcmp(line.data, prefix->raw.data, size) == 0;
    }
    // The arena rounds every piece up to 16 bytes.
    unsigned differing = bytes_mask(bytes_load(line.data) != bytes_load(prefix->raw.data));
    return (differing & ((1U << size) - 1)) == 0;
}

static Prefix *find_prefix(PrefixCache *cache, Slice line) {
    Prefix *prefix = cache->last != NULL ? cache->last->follower : NULL;
    if (prefix == NULL || !is_prefix_of(prefix, line)) {
        prefix = look_up_prefix(cache, line.data);
        if (cache->last != NULL) {
            cache->last->follower = prefix;
        }
    }
    return cache->last = prefix;
}

static bool read_prefix_alone(PrefixCache *cache, Prefix *prefix, Line *line) {
    if (prefix->alone.size == 0) {
        Slice tidy = tidy_line(prefix->raw, &cache->tidy);
        Slice rest = tidy;
        if (tidy.size == 0 || tidy_count_controls(tidy) > 0) {
            return false;
        }
        line_take(&rest, line);
        if (line->kind != LINE_OTHER) {
            return false;
        }
        prefix->alone = (Slice){arena_copy(&cache->arena, tidy), tidy.size};
    }
    line->kind = LINE_OTHER;
    line->text = prefix->alone;
    return true;
}

// The two functions below take a line from its mark on, and give where its line end should be, or
// NULL.
static const char *read_body_line(const char *mark, Line *line) {
    const char *text = mark + strlen("i!");
    const char *end = plain_text_end(text);
    line->text = slice_between(text, end);
    // The search for the first character may run past the line, as it stops there at the latest.
    const char *first = bytes_skip_spaces(text, end + sizeof(Bytes));
    line->indent = (size_t)(first - text);
    line->kind = LINE_BODY;
    if (*first == 'T' || *first == 'P') {
        line->kind = line_kind_of(slice_between(first, end));
    }
    // cuBLAS's "COMPILED WITH" is the only marked line that is passed on as text, with its prefix.
    return end[-1] != ' ' && !(line->indent == 1 && *first == 'C') ? end : NULL;
}

static const char *read_header(Slice rest, RecordCache *cache, Line *line) {
    line->kind = LINE_HEADER;
    memory_clear(&line->header, sizeof line->header);
    line->text = (Slice){rest.data, 0};
    Slice whole = slice_between(rest.data, bytes_find(rest.data, slice_end(rest), '\n'));
    if (slice_starts_with(whole, "I! ") &&
        record_read_unaltered_header(whole, cache, &line->header)) {
        return slice_end(whole);
    }
    bool read = record_take_level(&rest, &line->header.level) && slice_take(&rest, " ") &&
                record_take_title(&rest, &line->header);
    return read ? rest.data : NULL;
}

bool common_line_take(Slice *cursor, PrefixCache *cache, Line *line, const Label **label) {
    const char *start = cursor->data;
    const char *limit = start + cursor->size;
    Prefix *prefix = find_prefix(cache, slice_between(start, limit));
    if (prefix == NULL) {
        return false;
    }
    const char *end = start + prefix->raw.size;
    if (*end == '\n' || *end == '\r') {
        end = read_prefix_alone(cache, prefix, line) ? end : NULL;
    } else if ((*end == 'i' || *end == 'w' || *end == 'e') && end[2] == ' ') {
        end = read_body_line(end, line);
    } else {
        end = read_header(slice_between(end, limit), &cache->records, line);
    }
    if (end == NULL || end - start > LINE_LIMIT / 2 || end[*end == '\r'] != '\n') {
        return false;
    }
    line->prefix = prefix->raw;
    line->marked = line->is_plain = true;
    *label = &prefix->label;
    *cursor = slice_between(end + (*end == '\r') + 1, limit);
    return true;
}

void prefix_cache_free(PrefixCache *cache) {
    map_free(&cache->by_hash);
    arena_free(&cache->arena);
    text_free(&cache->probe);
    text_free(&cache->tidy);
}
