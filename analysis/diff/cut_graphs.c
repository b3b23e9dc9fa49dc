#include "analysis/diff/cut_graphs.h"

// The place of the cut moves with the lengths of the addresses before it. So a fixed number of
// lines is compared, which fit into that version's size limit even if they are long.
static size_t compared_lines(uint32_t version) {
    enum { LONG_LINE = 96 };
    size_t kibibytes = version < 8400 ? 8 : version < 8900 ? 16 : version < 90000 ? 32 : 64;
    return kibibytes * 1024 / LONG_LINE;
}

// Returns false if the record has too few lines.
static bool hash_start(const Call *call, uint64_t *hash) {
    Slice rest = call_part_body(call, &call->parts.items[0]);
    Slice line = {0};
    size_t left = compared_lines(call->version);
    bool in_graph = false;
    while (left > 0 && rest.size > 0) {
        slice_take_piece(&rest, '\n', &line);
        line = slice_trim(slice_without_prefix(line, "i!"));
        in_graph |= slice_starts_with(line, "opGraph:");
        left -= in_graph;
        if (in_graph && !slice_starts_with(line, "uid:") && !slice_starts_with(line, "seed:") &&
            slice_find(line, "addr=") == NULL && slice_find(line, "streamId") == NULL) {
            *hash = hash_slice(*hash, line);
        }
    }
    return left == 0;
}

void cut_graphs_add(CutGraphs *graphs, const Call *call, bool is_readable) {
    uint64_t hash = 0;
    if (!call->parts.items[0].cut || !hash_start(call, &hash) ||
        map_get(&graphs->all, hash) != NULL) {
        return;
    }
    map_put(&graphs->all, hash, graphs);
    if (!is_readable) {
        VECTOR_PUSH(&graphs->unreadable, hash);
    }
}

static bool has_unmatched(const CutGraphs *graphs, const CutGraphs *others) {
    for (size_t i = 0; i < graphs->unreadable.count; i++) {
        if (map_get(&others->all, graphs->unreadable.items[i]) == NULL) {
            return true;
        }
    }
    return false;
}

bool cut_graphs_differ(const CutGraphs *a, const CutGraphs *b) {
    return has_unmatched(a, b) || has_unmatched(b, a);
}

void cut_graphs_free(CutGraphs *graphs) {
    map_free(&graphs->all);
    VECTOR_FREE(&graphs->unreadable);
}
