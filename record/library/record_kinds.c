#include "record/library/record_kinds.h"

static bool has_any(const char *header, const char *words) {
    Slice rest = slice_of(words);
    for (Slice word; slice_take_piece(&rest, '|', &word);) {
        if (slice_find_slice(slice_of(header), word) != NULL) {
            return true;
        }
    }
    return false;
}

RecordKind record_kind_of(const char *record) {
    if (has_any(record, "VersionCheck|cudnnGetVersion|LibraryConfig")) {
        return RECORD_OF_LOADING;
    }
    if (has_any(record, "ExecuteInternal|InternalLogging|ExecuteGraphVisualize")) {
        return RECORD_OF_EXECUTION;
    }
    // The CTC functions log under names that end in Internal.
    return has_any(record, "Visualize|Internal|GetAttribute_|GetMetadata|support_checks") &&
                   !has_any(record, "CTCLoss")
               ? RECORD_INTERNAL
               : RECORD_PUBLIC;
}

bool record_is_cut(const char *record) {
    const char *last = record;
    for (const char *line = record; *line != '\0'; line += strlen(line) + 1) {
        last = line;
    }
    return !slice_starts_with(slice_of(last), "Process=") || !slice_ends_with(slice_of(last), ".");
}
