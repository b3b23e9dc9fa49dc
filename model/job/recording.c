#include "model/job/recording.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <stdio.h>

enum { MOST_GPUS = 64, MOST_LIBRARIES = 4096 };

static int64_t number_in(const cJSON *object, const char *key, int64_t otherwise) {
    double number = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return number >= 0 && number < 0x1p62 ? (int64_t)number : otherwise;
}

static const char *text_in(const cJSON *object, const char *key, Arena *arena) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text != NULL ? arena_copy(arena, slice_of(text)) : NULL;
}

static void read_gpus(const cJSON *gpus, Arena *arena, Recording *recording) {
    recording->gpus = ARENA_NEW(arena, Device, MOST_GPUS);
    const cJSON *gpu = NULL;
    cJSON_ArrayForEach (gpu, gpus) {
        const char *name = text_in(gpu, "name", arena);
        if (name != NULL && name[0] != '\0' && recording->gpu_count < MOST_GPUS) {
            Device *device = &recording->gpus[recording->gpu_count++];
            *device =
                (Device){"", number_in(gpu, "capability", 0), number_in(gpu, "multiprocessors", 0),
                         number_in(gpu, "cuda", 0), (uint64_t)number_in(gpu, "memory", 0)};
            snprintf(device->name, sizeof device->name, "%s", name);
        }
    }
}

// Gives whether any was taken.
static bool read_processes(const cJSON *processes, const char *log_name, Arena *arena,
                           Recording *recording) {
    VECTOR(LoadedLibrary) libraries = {0};
    bool found = false;
    const cJSON *process = NULL;
    cJSON_ArrayForEach (process, processes) {
        const char *file = text_in(process, "file", arena);
        if (file == NULL || (log_name != NULL && strcmp(file, log_name) != 0)) {
            continue;
        }
        found = true;
        recording->bytes_left_out += (uint64_t)number_in(process, "bytes_left_out", 0);
        recording->bytes_lost += (uint64_t)number_in(process, "bytes_lost", 0);
        const cJSON *library = NULL;
        cJSON_ArrayForEach (library, cJSON_GetObjectItemCaseSensitive(process, "libraries")) {
            if (cJSON_IsString(library) && libraries.count < MOST_LIBRARIES) {
                LoadedLibrary loaded = {(uint64_t)number_in(process, "process", 0),
                                        arena_copy(arena, slice_of(library->valuestring))};
                VECTOR_PUSH(&libraries, loaded);
            }
        }
    }
    recording->libraries = ARENA_NEW(arena, LoadedLibrary, libraries.count);
    for (; recording->library_count < libraries.count; recording->library_count++) {
        recording->libraries[recording->library_count] = libraries.items[recording->library_count];
    }
    VECTOR_FREE(&libraries);
    return found;
}

static bool read_notes(const cJSON *notes, const char *log_name, Arena *arena, Recording *recording,
                       Error *error) {
    int64_t format = number_in(notes, "format", 0);
    recording->program = text_in(notes, "program", arena);
    if (format > RECORDING_FORMAT) {
        return FAIL(error,
                    "this recording is of format %" PRId64
                    ", which needs a newer cudnnlog; its logs are read without it",
                    format);
    }
    if (format < 1 || recording->program == NULL) {
        return FAIL(error, "this is not what cudnnlog record writes; the logs are read without it");
    }
    recording->driver = text_in(notes, "driver", arena);
    recording->disk_was_full =
        cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(notes, "disk_was_full"));
    recording->exit_status = number_in(notes, "exit_status", NOT_RECORDED);
    recording->signal = number_in(notes, "signal", NOT_RECORDED);
    read_gpus(cJSON_GetObjectItemCaseSensitive(notes, "gpus"), arena, recording);
    return read_processes(cJSON_GetObjectItemCaseSensitive(notes, "processes"), log_name, arena,
                          recording) ||
           log_name == NULL;
}

bool recording_read(const char *path, Slice text, const char *log_name, Arena *arena,
                    Recording *recording, Error *error) {
    *recording = (Recording){.path = path};
    error->message[0] = '\0';
    cJSON *notes = cJSON_ParseWithLength(text.data, text.size);
    bool read = read_notes(notes, log_name, arena, recording, error);
    cJSON_Delete(notes);
    return read;
}

const char *recording_ending(const Recording *recording, Arena *arena) {
    if (recording->signal != NOT_RECORDED) {
        return arena_printf(arena, "signal %" PRId64 " (%s)", recording->signal,
                            strsignal((int)recording->signal));
    }
    return recording->exit_status != NOT_RECORDED
               ? arena_printf(arena, "exit status %" PRId64, recording->exit_status)
               : NULL;
}

bool recording_is_first_load(const Recording *recording, size_t index) {
    for (size_t i = 0; i < index; i++) {
        if (strcmp(recording->libraries[i].path, recording->libraries[index].path) == 0) {
            return false;
        }
    }
    return true;
}
