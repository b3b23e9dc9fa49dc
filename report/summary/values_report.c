#include "report/summary/values_report.h"

#include <inttypes.h>

#include "report/formats/digests.h"
#include "report/formats/json.h"

enum { SHOWN_VALUE_FILES = 8, SHOWN_INDEX_FILES = 2 };

static void write_call(Page *page, const NanEvent *event) {
    static const char *const openings[] = {
        [DIGEST_BEFORE] = "read: ", [DIGEST_AFTER] = "wrote: ", [DIGEST_STALE] = "there before: "};
    Text text = {0};
    operation_format(&text, event->operation, false);
    page_line(page, TONE_PLAIN, "", "%s", text_string(&text));
    for (DigestMoment moment = 0; moment < COUNT_OF(openings); moment++) {
        text_clear(&text);
        digests_format(&text, event->digests, moment);
        if (text.size > 0) {
            page_line(page, TONE_PLAIN, "", "%s%s", openings[moment], text_string(&text));
        }
    }
    text_free(&text);
}

static bool has_whole_call(const NanEvent *event) {
    return event->values_file != NULL && !slice_starts_with(slice_of(event->values_file), "index-");
}

static void write_advice(Page *page, const NanEvent *event, const NonFinite *found) {
    if (event->fits_loss_scaling) {
        page_line(
            page, TONE_PLAIN, "",
            "Loss scaling lets a backward pass in half precision overflow on purpose, and then "
            "skips the step. This log does not show that the program recovered.");
    }
    if (event->kind == NAN_FROM_INFINITY && event->operation->problem.attention != NULL &&
        slice_is_any(slice_of(found->infinite_input->buffer), "bias|stats")) {
        page_line(page, TONE_PLAIN, "",
                  "A mask may hold -Inf on purpose, but a row that is all masked can give NaN.");
    }
    if (event->kind == NAN_FROM_OUTSIDE) {
        page_line(page, TONE_GOOD, "TRY",
                  "Look at the code that fills %s, and check that its type is the one that cuDNN "
                  "was told.",
                  found->nan_input->buffer);
    } else if (has_whole_call(event)) {
        page_line(page, TONE_GOOD, "TRY",
                  "Replay this recording. That uses the values in %s, and tells whether cuDNN or "
                  "the inputs are to blame.",
                  event->values_file);
    }
}

static void write_nan(Page *page, const NanEvent *event, const char *label) {
    NonFinite found = digests_non_finite(event->digests);
    const char *function = event->place.function->name;
    Text text = {0};
    if (event->kind == NAN_MADE) {
        text_printf(&text, "%s made NaN in %s out of finite inputs", function,
                    found.nan_output->buffer);
    } else if (event->kind == NAN_FROM_INFINITY) {
        text_printf(&text, "%s made NaN in %s, and its input %s holds infinities", function,
                    found.nan_output->buffer, found.infinite_input->buffer);
    } else {
        text_printf(&text, "The NaN %s into cuDNN from outside, in the input %s of %s",
                    event->follows_unseen_calls ? "may have come" : "came", found.nan_input->buffer,
                    function);
    }
    page_line(page, event->fits_loss_scaling ? TONE_DOUBT : TONE_BAD, label,
              "%s (%s, thread %" PRIu64 ")", text_string(&text), page_place(page, &event->place),
              event->place.thread->id);
    text_free(&text);
    write_call(page, event);
    if (event->kind == NAN_FROM_OUTSIDE && event->follows_unseen_calls) {
        page_line(
            page, TONE_PLAIN, "",
            "Earlier calls are missing or have no digests, and one of them may have made it.");
    }
    write_advice(page, event, &found);
}

void values_write_nans(Page *page, const Summary *summary) {
    const NanSearch *nans = &summary->observations.nans;
    if (nan_event_happened(&nans->first)) {
        write_nan(page, &nans->first, "NAN");
    }
    if (nan_event_happened(&nans->made)) {
        write_nan(page, &nans->made, "THEN");
    }
    if (nan_event_happened(&nans->overflow)) {
        page_line(page, TONE_DOUBT, "OVERFLOW", "%s made Inf in %s out of finite inputs (%s)",
                  nans->overflow.place.function->name,
                  digests_non_finite(nans->overflow.digests).infinite_output->buffer,
                  page_place(page, &nans->overflow.place));
        write_call(page, &nans->overflow);
    }
}

static void write_digests(Page *page, const NanSearch *nans) {
    bool is_clean = !nan_event_happened(&nans->first) && nans->recoveries == 0;
    page_line(page, TONE_PLAIN, "DIGESTS", "The values of %s of %s computing calls were scanned.%s",
              figure_count(nans->digested_calls).text,
              figure_count(nans->digested_calls + nans->other_calls).text,
              is_clean ? " None of those calls wrote NaN." : "");
    if (nans->recoveries > 0) {
        page_line(page, TONE_PLAIN, "",
                  "A backward pass in half precision overflowed to NaN %s time%s, first at %s, and "
                  "later ran without. Loss scaling does that on purpose.",
                  figure_count(nans->recoveries).text, plural(nans->recoveries),
                  page_place(page, &nans->recovered.place));
    }
    if (nan_event_happened(&nans->contained)) {
        page_line(page, TONE_PLAIN, "",
                  "The input %s of %s (%s) holds NaN that did not reach its outputs. That is "
                  "harmless if it lies in padding.",
                  digests_non_finite(nans->contained.digests).nan_input->buffer,
                  nans->contained.place.function->name, page_place(page, &nans->contained.place));
    }
}

static void write_files(Page *page, const ValueFileList *list, const char *label,
                        const char *contents, size_t shown) {
    for (size_t i = 0; i < shown; i++) {
        const ValueFile *file = &list->files.items[i];
        page_line(page, TONE_PLAIN, i == 0 ? label : "", "%s holds the %s of %s (%s)", file->name,
                  contents, file->first.function->name, page_place(page, &file->first));
    }
    page_more(page, list->files.count - shown);
    if (list->unlisted_calls > 0) {
        page_line(page, TONE_PLAIN, "", "%s further calls name files that are not listed.",
                  figure_count(list->unlisted_calls).text);
    }
}

void values_write_details(Page *page, const Summary *summary, bool all) {
    if (summary->observations.nans.digested_calls > 0) {
        write_digests(page, &summary->observations.nans);
    }
    const ValueFileList *calls = &summary->observations.value_files.whole_calls;
    const ValueFileList *index = &summary->observations.value_files.index_data;
    write_files(page, calls, "SAVED", "tensors",
                page_limit(calls->files.count, SHOWN_VALUE_FILES, all));
    write_files(page, index, calls->files.count == 0 ? "SAVED" : "", "lengths, offsets or labels",
                page_limit(index->files.count, SHOWN_INDEX_FILES, all));
}

static void add_event(cJSON *list, const NanEvent *event, bool has_recovered) {
    static const char *const kinds[] = {
        [NAN_MADE] = "made",
        [NAN_FROM_INFINITY] = "from_infinity",
        [NAN_FROM_OUTSIDE] = "from_outside",
        [NAN_CONTAINED] = "contained",
        [NAN_OVERFLOW] = "overflow",
    };
    if (!nan_event_happened(event)) {
        return;
    }
    cJSON *object = json_add_object(list, NULL);
    json_add_text(object, "kind", kinds[event->kind]);
    json_add_place(object, &event->place);
    json_add_text(object, "certainty",
                  event->kind == NAN_FROM_OUTSIDE && event->follows_unseen_calls ? "suspected"
                                                                                 : "shown");
    json_add_text(object, "loss_scaling",
                  has_recovered              ? "recovered"
                  : event->fits_loss_scaling ? "possible"
                                             : NULL);
    json_add_text(object, "values_file", event->values_file);
    json_add_digests(object, "digests", event->digests);
}

static void add_files(cJSON *list, const ValueFileList *files, const char *holds) {
    for (size_t i = 0; i < files->files.count; i++) {
        cJSON *object = json_add_object(list, NULL);
        json_add_text(object, "name", files->files.items[i].name);
        json_add_text(object, "holds", holds);
        json_add_place(object, &files->files.items[i].first);
    }
}

void json_add_values(cJSON *document, const Summary *summary) {
    const NanSearch *nans = &summary->observations.nans;
    const ValueFiles *files = &summary->observations.value_files;
    if (nans->digested_calls == 0 && files->names.count == 0) {
        cJSON_AddNullToObject(document, "values");
        return;
    }
    cJSON *values = json_add_object(document, "values");
    json_add_count(values, "scanned_calls", nans->digested_calls);
    json_add_count(values, "unscanned_calls", nans->other_calls);
    cJSON *origins = json_add_array(values, "nans");
    add_event(origins, &nans->first, false);
    add_event(origins, &nans->made, false);
    cJSON *others = json_add_array(values, "others");
    add_event(others, &nans->overflow, false);
    add_event(others, &nans->recovered, true);
    add_event(others, &nans->contained, false);
    json_add_count(values, "recoveries", nans->recoveries);
    cJSON *list = json_add_array(values, "files");
    add_files(list, &files->whole_calls, "call");
    add_files(list, &files->index_data, "index_data");
    json_add_count(values, "calls_with_unlisted_files",
                   files->whole_calls.unlisted_calls + files->index_data.unlisted_calls);
}
