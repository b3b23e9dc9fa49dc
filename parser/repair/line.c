#include "parser/repair/line.h"

#include "base/memory.h"

// `name` points at "CuDNN (v". If that is part of a header, this finds the start of the header,
// including its "I! " mark.
static const char *take_header_at(Slice text, const char *name, Line *line, Slice *rest) {
    Slice before = slice_between(text.data, name);
    *rest = slice_between(name, slice_end(text));
    line->header = (Record){0};
    if (!record_take_title(rest, &line->header)) {
        return NULL;
    }
    Slice mark = slice_skip(before, before.size >= 3 ? before.size - 3 : before.size);
    line->marked = record_take_level(&mark, &line->header.level) && slice_is(mark, " ");
    return line->marked ? name - 3 : name;
}

static const char *find_mark(Slice text, const char *letters) {
    for (const char *at = text.data; text.size > 1 && at < slice_end(text); at++) {
        at = memchr(at, '!', (size_t)(slice_end(text) - at));
        if (at == NULL) {
            break;
        }
        Slice after = slice_between(at + 1, slice_end(text));
        if (at > text.data && at[-1] != '\0' && strchr(letters, at[-1]) != NULL &&
            (after.size == 0 || after.data[0] == ' ' || slice_starts_with(after, "Process="))) {
            return at - 1;
        }
    }
    return NULL;
}

static bool opens_like_a_record_line(Slice text) {
    text = slice_trim(text);
    return slice_find(text, ": type=") != NULL || slice_find(text, ": location=") != NULL ||
           slice_starts_with(text, "Time: ") || slice_starts_with(text, "Process=") ||
           slice_find(text, "; Reason:") != NULL || slice_starts_with(text, "Info: Traceback");
}

// A word such as "Done!" ends like the mark "e!". It is a mark only if a field follows it.
static const char *find_body_mark(Slice text) {
    const char *mark = find_mark(text, "iwe");
    if (mark == NULL || mark == text.data || !is_word_character(mark[-1])) {
        return mark;
    }
    return opens_like_a_record_line(slice_between(mark + 2, slice_end(text))) ? mark : NULL;
}

// If a line end was lost, returns the start of the second line. Otherwise returns NULL.
static const char *find_joined_line(Slice text) {
    for (const char *mark; (mark = find_mark(text, "iwe")) != NULL;
         text = slice_between(mark + 2, slice_end(text))) {
        if (mark > text.data && strchr(" ;:)", mark[-1]) != NULL) {
            return mark;
        }
    }
    return NULL;
}

// Names may be empty, or like "[0]", "Uid=120" and "opgraph mode".
static const char *start_of_name(Slice line, const char *colon) {
    const char *start = colon;
    while (start > line.data &&
           (is_word_character(start[-1]) || strchr("[]=.", start[-1]) != NULL)) {
        start--;
    }
    static const char *const first_words[] = {"opgraph ", "numerical ", "behavior "};
    for (size_t i = 0; i < COUNT_OF(first_words); i++) {
        if (slice_ends_with(slice_between(line.data, start), first_words[i])) {
            return start - strlen(first_words[i]);
        }
    }
    return start;
}

// Finds the start of a record's text in a line without a mark, by the grammar of a field. Returns
// NULL if there is none.
static const char *find_unmarked_text(Slice line) {
    static const struct {
        const char *opening, *later;
        bool follows_name;
    } forms[] = {
        {"Warning: CUDNN_STATUS_", "; Reason:", false},
        {"Error: CUDNN_STATUS_", "; Reason:", false},
        {": type=", "", true},
        {": location=", "; addr=", true},
        {"Time: ", " since start)", false},
        {"Process=", "; Thread=", false},
        {"Info: Traceback contains", "", false},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *found = slice_find(line, forms[i].opening);
        if (found != NULL &&
            slice_find(slice_between(found, slice_end(line)), forms[i].later) != NULL) {
            return forms[i].follows_name ? start_of_name(line, found) : found;
        }
    }
    return NULL;
}

static const char *find_elision(Slice text) {
    static const char *const forms[] = {"[...]",  "(...)",       "<...>", "[snip]",
                                        "<snip>", "[truncated]", "..."};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (slice_ends_with(text, forms[i])) {
            const char *start = slice_end(text) - strlen(forms[i]);
            // Dots after a word, as in "Loading...", do not mean that lines were left out.
            return start == text.data || !is_word_character(start[-1]) ? start : NULL;
        }
    }
    return NULL;
}

static void classify_unmarked(Slice text, Line *line) {
    const char *start = find_mark(text, "IWE");
    Slice name = start != NULL ? slice_trim(slice_between(start + 2, slice_end(text))) : (Slice){0};
    const char *cublas = start == NULL ? slice_find(text, "cuBLAS (v") : NULL;
    if (cublas != NULL ||
        (slice_find(name, ") function ") != NULL && !slice_starts_with(name, "CuDNN"))) {
        line->kind = LINE_FOREIGN_HEADER;
        start = start != NULL ? start : cublas;
    } else if (start != NULL &&
               (slice_starts_with(name, "CuDNN") || slice_is_any(name, "C|Cu|CuD|CuDN"))) {
        line->kind = LINE_TORN_HEADER;
    } else if ((start = find_unmarked_text(text)) != NULL) {
        while (start > text.data && start[-1] == ' ') {
            start--;
        }
        line->text = slice_between(start, slice_end(text));
        line->kind = line_kind_of(slice_trim(line->text));
    } else if ((start = slice_starts_with(text, "at: ") ? text.data : slice_find(text, " at: ")) !=
               NULL) {
        line->kind = LINE_CONTINUATION;
        line->text = slice_between(start, slice_end(text));
    } else if ((start = find_elision(text)) != NULL) {
        line->kind = LINE_ELISION;
    }
    line->prefix = slice_between(text.data, start != NULL ? start : slice_end(text));
}

void line_take(Slice *cursor, Line *line) {
    Slice text = *cursor;
    line->is_plain = false;
    const char *mark = find_body_mark(text);
    const char *joined =
        mark != NULL ? find_joined_line(slice_between(mark + 2, slice_end(text))) : NULL;
    text = slice_between(text.data, joined != NULL ? joined : slice_end(text));
    const char *name = record_find_title(text);
    Slice rest;
    const char *header = name != NULL ? take_header_at(text, name, line, &rest) : NULL;
    if (header != NULL && (mark == NULL || header < mark)) {
        line->kind = LINE_HEADER;
        line->prefix = slice_between(text.data, header);
        *cursor = slice_trim(slice_between(rest.data, slice_end(*cursor)));
        line->text = mark == NULL ? slice_trim(rest) : (Slice){rest.data, 0};
        return;
    }
    text = slice_between(text.data, header != NULL ? header : slice_end(text));
    *cursor = slice_skip(*cursor, text.size);
    line->kind = LINE_OTHER;
    line->text = text;
    line->marked = mark != NULL;
    if (mark == NULL) {
        classify_unmarked(text, line);
        return;
    }
    line->prefix = slice_between(text.data, mark);
    line->text = slice_between(mark + 2, slice_end(text));
    while (slice_ends_with(line->text, " ")) {
        line->text.size--;
    }
    line->kind = line_kind_of(slice_trim(line->text));
}
