#include "report/calls/dump_recorded.h"

#include <inttypes.h>

#include "report/formats/digests.h"
#include "report/formats/json.h"

static void add_digests(Text *text, Digests digests) {
    static const char *const openings[] = {
        [DIGEST_BEFORE] = "read", [DIGEST_AFTER] = "wrote", [DIGEST_STALE] = "there before:"};
    for (DigestMoment moment = 0; moment < COUNT_OF(openings); moment++) {
        Text list = {0};
        digests_format(&list, digests, moment);
        if (list.size > 0) {
            text_printf(text, " [%s %s]", openings[moment], text_string(&list));
        }
        text_free(&list);
    }
}

void dump_add_recorded_text(Text *line, const Call *call, Arena *scratch) {
    if (!call->has_recorded_facts) {
        return;
    }
    arena_reset(scratch);
    Recorded recorded = recorded_decode(call, scratch);
    Text text = {0};
    text_add(&text, call_never_returned(call) ? " [never returned]" : "");
    if (recorded.progress != PROGRESS_NO_FAULT) {
        text_printf(&text, " [%s when a kernel faulted with %s]",
                    fault_progress_name(recorded.progress), recorded.fault);
    }
    if (recorded.has_workspace) {
        text_printf(&text, " [workspace %s]", figure_bytes(recorded.workspace).text);
    }
    if (recorded.has_free_memory) {
        text_printf(&text, " [%s free]", figure_bytes(recorded.free_memory).text);
    }
    for (size_t i = 0; i < recorded.override_count; i++) {
        text_printf(&text, " [tensor %" PRId64 " overridden to ", recorded.overrides[i].uid);
        integers_format(&text, recorded.overrides[i].dims, "x");
        text_add(&text, "]");
    }
    add_digests(&text, recorded.digests);
    if (recorded.values_file != NULL) {
        text_printf(&text, " [values in %s]", recorded.values_file);
    }
    text_add_printable(line, text_slice(&text));
    text_free(&text);
}

void dump_add_recorded_json(Text *line, const Call *call, Arena *scratch) {
    if (call_recorded_part(call) == NULL) {
        return;
    }
    arena_reset(scratch);
    Recorded recorded = recorded_decode(call, scratch);
    cJSON *object = cJSON_CreateObject();
    cJSON_AddBoolToObject(object, "returned", !call_never_returned(call));
    json_add_count_if(object, "workspace", recorded.has_workspace, recorded.workspace);
    json_add_count_if(object, "free_memory", recorded.has_free_memory, recorded.free_memory);
    json_add_text(object, "fault", recorded.fault);
    json_add_text(object, "progress",
                  recorded.fault != NULL ? fault_progress_name(recorded.progress) : NULL);
    cJSON *overrides = json_add_array(object, "overrides");
    for (size_t i = 0; i < recorded.override_count; i++) {
        cJSON *entry = json_add_object(overrides, NULL);
        json_add_integer(entry, "uid", recorded.overrides[i].uid);
        json_add_integers(entry, "dims", recorded.overrides[i].dims);
        json_add_integers(entry, "strides", recorded.overrides[i].strides);
    }
    json_add_digests(object, "digests", recorded.digests);
    json_add_text(object, "values_file", recorded.values_file);
    char *printed = cJSON_PrintUnformatted(object);
    text_printf(line, ",\"recorded\":%s", printed);
    cJSON_free(printed);
    cJSON_Delete(object);
}
