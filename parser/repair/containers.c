#include "parser/repair/containers.h"

#include <cjson/cJSON.h>

#include "parser/records/listener.h"
#include "parser/repair/tidy.h"

enum { PIECE_SIZE = 16 * 1024 };

static bool join(Containers *containers, bool is_stderr, Slice prefix, Slice piece, bool is_last,
                 Slice *line) {
    Text *text = &containers->streams[is_stderr];
    if (containers->whole[is_stderr] || text->size == 0) {
        text_clear(text);
        text_append(text, prefix);
    }
    text_append(text, piece);
    *line = text_slice(text);
    return containers->whole[is_stderr] = is_last || text->size > LINE_LIMIT;
}

static bool unwrap_json(Containers *containers, const char *brace, Slice *line) {
    cJSON *entry = cJSON_ParseWithLength(brace, (size_t)(slice_end(*line) - brace));
    const char *log = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "log"));
    const char *stream = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry, "stream"));
    bool whole = true;
    if (log != NULL) {
        Slice piece = slice_of(log);
        bool ends = slice_ends_with(piece, "\n");
        // Log collectors keep Docker's JSON form, but remove the line end from the text.
        containers->marks_line_ends |= ends;
        whole = join(containers, stream != NULL && strcmp(stream, "stderr") == 0,
                     slice_between(line->data, brace), slice_without_suffix(piece, "\n"),
                     ends || (!containers->marks_line_ends && piece.size < PIECE_SIZE), line);
    }
    cJSON_Delete(entry);
    return whole;
}

bool containers_unwrap(Containers *containers, Slice *line) {
    const char *brace = line->size > 0 ? memchr(line->data, '{', line->size) : NULL;
    if (brace != NULL && slice_find(*line, "{&quot;log&quot;:") != NULL) {
        *line = tidy_line(*line, &containers->unescaped);
        brace = slice_find(*line, "{");
    }
    if (brace != NULL && slice_find(slice_between(brace, slice_end(*line)), "\"log\":") != NULL) {
        return unwrap_json(containers, brace, line);
    }
    // Kubernetes writes "TIME stdout P piece" and then "TIME stdout F last piece".
    const char *space = slice_find(*line, " std");
    Slice rest = space != NULL ? slice_between(space, slice_end(*line)) : (Slice){0};
    bool is_stderr = slice_take(&rest, " stderr ");
    if (!is_stderr && !slice_take(&rest, " stdout ")) {
        return true;
    }
    bool is_last = slice_take(&rest, "F");
    return !(is_last || slice_take(&rest, "P")) ||
           !(rest.size == 0 || slice_take(&rest, " ") || slice_take(&rest, "\u00a0")) ||
           join(containers, is_stderr, slice_between(line->data, space + 1), rest, is_last, line);
}

bool containers_take_unfinished(Containers *containers, Slice *line) {
    for (size_t i = 0; i < 2; i++) {
        if (!containers->whole[i] && containers->streams[i].size > 0) {
            containers->whole[i] = true;
            *line = text_slice(&containers->streams[i]);
            return true;
        }
    }
    return false;
}

void containers_free(Containers *containers) {
    text_free(&containers->streams[0]);
    text_free(&containers->streams[1]);
    text_free(&containers->unescaped);
}
