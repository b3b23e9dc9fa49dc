#include "report/summary/recording_report.h"

#include "base/files.h"

enum { SHOWN_FOLDERS = 6, SHOWN_RECORDINGS = 4 };

static bool is_first_in_folder(const Recording *recording, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (slice_same(file_folder(recording->libraries[i].path),
                       file_folder(recording->libraries[index].path))) {
            return false;
        }
    }
    return true;
}

// cuDNN's parts are only counted, as long as they lie beside it.
static void write_folder(Page *page, const Recording *recording, size_t first, const char *label,
                         bool all) {
    Slice folder = file_folder(recording->libraries[first].path);
    Text names = {0};
    Text parts = {0};
    size_t part_count = 0;
    for (size_t i = first; i < recording->library_count; i++) {
        const char *path = recording->libraries[i].path;
        if (slice_same(file_folder(path), folder) && recording_is_first_load(recording, i)) {
            Text *list = slice_starts_with(slice_of(basename(path)), "libcudnn_") ? &parts : &names;
            text_separate(list, ", ");
            text_add(list, basename(path));
            part_count += list == &parts;
        }
    }
    if (part_count > 0 && !all && slice_find(text_slice(&names), "libcudnn.") != NULL) {
        text_printf(&names, " and %zu part%s of cuDNN", part_count, plural(part_count));
    } else if (part_count > 0) {
        text_separate(&names, ", ");
        text_append(&names, text_slice(&parts));
    }
    page_line(page, TONE_PLAIN, label, "%s in %.*s", text_string(&names), SLICE_ARGS(folder));
    text_free(&names);
    text_free(&parts);
}

static void write_gpus(Page *page, const Recording *recording) {
    Text text = {0};
    for (size_t first = 0, end = 0; first < recording->gpu_count; first = end) {
        while (end < recording->gpu_count &&
               strcmp(recording->gpus[end].name, recording->gpus[first].name) == 0) {
            end++;
        }
        text_printf(&text, "%s%zu x ", first > 0 ? " and " : "", end - first);
        device_format(&text, &recording->gpus[first]);
    }
    page_line(page, TONE_PLAIN, "", "%s%s%s",
              text.size > 0 ? text_string(&text) : "no GPU was seen",
              recording->driver != NULL ? ", driver " : "",
              recording->driver != NULL ? recording->driver : "");
    text_free(&text);
}

static void write_recording(Page *page, const Recording *recording, bool all) {
    Arena arena = {0};
    const char *ending = recording_ending(recording, &arena);
    Tone tone = ending == NULL ? TONE_DOUBT : recording->exit_status == 0 ? TONE_PLAIN : TONE_BAD;
    page_line(page, tone, "RECORDED", "%s%s%s", recording->program,
              ending != NULL
                  ? " ended with "
                  : ": its end was not seen, as it still runs or the recorder was killed",
              ending != NULL ? ending : "");
    write_gpus(page, recording);
    if (recording->bytes_left_out > 0) {
        page_line(page, TONE_PLAIN, "", "--keep left out %s of log",
                  figure_bytes(recording->bytes_left_out).text);
    }
    if (recording->bytes_lost > 0) {
        page_line(page, TONE_DOUBT, "", "%s of log could not be saved",
                  figure_bytes(recording->bytes_lost).text);
    }
    if (recording->disk_was_full) {
        page_line(page, TONE_DOUBT, "",
                  "the disk was full for a time, so records may be missing or torn");
    }
    size_t folders = 0;
    for (size_t i = 0; i < recording->library_count; i++) {
        if (is_first_in_folder(recording, i) && (folders++ < SHOWN_FOLDERS || all)) {
            write_folder(page, recording, i, folders == 1 ? "LOADED" : "", all);
        }
    }
    page_more(page, folders - page_limit(folders, SHOWN_FOLDERS, all));
    arena_free(&arena);
}

void recordings_write_text(Page *page, const Job *job, bool all) {
    size_t shown = page_limit(job->recordings.count, SHOWN_RECORDINGS, all);
    for (size_t i = 0; i < shown; i++) {
        write_recording(page, &job->recordings.items[i], all);
    }
    page_more(page, job->recordings.count - shown);
}

void json_add_recordings(cJSON *document, const Job *job) {
    cJSON *list = json_add_array(document, "recordings");
    for (size_t r = 0; r < job->recordings.count; r++) {
        const Recording *recording = &job->recordings.items[r];
        cJSON *object = json_add_object(list, NULL);
        json_add_text(object, "file", recording->path);
        json_add_text(object, "program", recording->program);
        json_add_count_if(object, "exit_status", recording->exit_status != NOT_RECORDED,
                          (uint64_t)recording->exit_status);
        json_add_count_if(object, "signal", recording->signal != NOT_RECORDED,
                          (uint64_t)recording->signal);
        json_add_text(object, "driver", recording->driver);
        json_add_count(object, "bytes_left_out", recording->bytes_left_out);
        json_add_count(object, "bytes_lost", recording->bytes_lost);
        cJSON_AddBoolToObject(object, "disk_was_full", recording->disk_was_full);
        cJSON *devices = json_add_array(object, "devices");
        for (size_t i = 0; i < recording->gpu_count; i++) {
            json_add_device(devices, NULL, &recording->gpus[i]);
        }
        cJSON *libraries = json_add_array(object, "libraries");
        for (size_t i = 0; i < recording->library_count; i++) {
            if (recording_is_first_load(recording, i)) {
                json_add_text(libraries, NULL, recording->libraries[i].path);
            }
        }
    }
}
