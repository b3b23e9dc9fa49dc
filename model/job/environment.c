#include "model/job/environment.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "model/calls/call_text.h"

enum { MOST_LISTED = 64, MOST_HANDLES = 65536 };

#define REMADE "Made by cudnnlog reduce --shapes: cuDNN's own log of a replay with smaller shapes. "

const char *const remade_marks[REMADE_KINDS] = {
    [REMADE_AS_LOGGED] = REMADE "The sender's log shows this failure.",
    [REMADE_UNLOGGED] = REMADE "The sender may not have had this failure.",
    [REMADE_FROM_MESSAGE] = "Made by cudnnlog reduce: cuDNN's own log of a replay of a call that a "
                            "message described. The sender's call may have differed.",
};

const char failing_data_mark[] = "Made by cudnnlog reduce: these calls fail on stress data that "
                                 "the sender need not have had. Replay them with --check --fill ";

static void read_failing_data(Environment *environment, Slice line) {
    char name[FAILING_DATA_SIZE];
    if (slice_take(&line, failing_data_mark) && line.size < sizeof name) {
        snprintf(name, sizeof name, "%.*s", SLICE_ARGS(line));
        if (strspn(name, "abcdefghijklmnopqrstuvwxyz-") == line.size) {
            memcpy(environment->failing_data, name, line.size + 1);
        }
    }
}

void environment_add_text(Environment *environment, Slice line) {
    read_failing_data(environment, line);
    for (Remade kind = REMADE_AS_LOGGED; kind < REMADE_KINDS; kind++) {
        environment->remade =
            slice_ends_with(line, remade_marks[kind]) ? kind : environment->remade;
    }
}

void environment_add_label(Environment *environment, uint64_t writer, Slice text) {
    enum { LONGEST_LABEL = 200 };
    text.size = text.size < LONGEST_LABEL ? text.size : LONGEST_LABEL;
    if (text.size > 0 && map_get(&environment->label_by_writer, writer) == NULL) {
        map_put(&environment->label_by_writer, writer,
                (void *)arena_copy(&environment->lasting, text));
    }
}

const LogThread *environment_add_thread(Environment *environment, const char *file,
                                        const Trailer *ids) {
    uint64_t key = hash_number(hash_number((uintptr_t)file, ids->writer), ids->process);
    LogProcess *process = map_get(&environment->process_by_key, key);
    if (process == NULL) {
        process = ARENA_NEW(&environment->lasting, LogProcess, 1);
        *process = (LogProcess){.file = file,
                                .id = ids->process,
                                .writer = ids->writer,
                                .label = map_get(&environment->label_by_writer, ids->writer),
                                .index = environment->processes.count};
        map_put(&environment->process_by_key, key, process);
        VECTOR_PUSH(&environment->processes, process);
    }
    LogThread *thread = ARENA_NEW(&environment->lasting, LogThread, 1);
    *thread = (LogThread){process, ids->thread, environment->threads.count};
    VECTOR_PUSH(&environment->threads, thread);
    return thread;
}

static void add_version(Environment *environment, uint32_t version) {
    for (size_t i = 0; i < environment->versions.count; i++) {
        if (environment->versions.items[i] == version) {
            return;
        }
    }
    if (environment->versions.count < MOST_LISTED) {
        VECTOR_PUSH(&environment->versions, version);
    }
}

// Before 9.14 a log gives only the compute capability. A named device with that capability replaces
// such an entry.
static void add_device(Environment *environment, LogProcess *process, const Device *device) {
    Device *known = NULL;
    for (size_t i = 0; i < environment->devices.count && known == NULL; i++) {
        Device *other = environment->devices.items[i];
        bool either_nameless = other->name[0] == '\0' || device->name[0] == '\0';
        bool same = strcmp(other->name, device->name) == 0 && other->memory == device->memory &&
                    other->driver == device->driver;
        known = other->capability == device->capability && (same || either_nameless) ? other : NULL;
    }
    if (known == NULL && environment->devices.count < MOST_LISTED) {
        known = ARENA_NEW(&environment->lasting, Device, 1);
        VECTOR_PUSH(&environment->devices, known);
    }
    if (known != NULL && known->name[0] == '\0') {
        *known = *device;
    }
    if (process->device == NULL && device->name[0] != '\0') {
        process->device = known;
    }
}

static void read_device_properties(Environment *environment, const Call *call) {
    const Field *arguments = &call_parse_arguments(call, &environment->scratch)->root;
    const Field *properties = field_child(field_child(arguments, "handle"), "deviceProp");
    Device device = {0};
    Slice name = field_symbol(field_child(properties, "deviceName"));
    snprintf(device.name, sizeof device.name, "%.*s", SLICE_ARGS(name));
    field_integer(field_child(properties, "deviceVer"), &device.capability);
    field_integer(field_child(properties, "multiProcessorCount"), &device.multiprocessors);
    field_integer(field_child(properties, "driverVer"), &device.driver);
    field_unsigned(field_child(properties, "totalGlobalMem"), &device.memory);
    if (name.size > 0) {
        add_device(environment, call->place.thread->process, &device);
    }
}

static void read_capability(Environment *environment, const Call *call) {
    const CallPart *status = call_last_part(call, PART_STATUS);
    const Field *results = &call_parse_part(call, status, &environment->scratch)->root;
    uint64_t major = 0;
    uint64_t minor = 0;
    if (field_unsigned(field_child(results, "compute_capability_major"), &major) &&
        field_unsigned(field_child(results, "compute_capability_minor"), &minor) && major > 0 &&
        major < 100 && minor < 10) {
        Device device = {.capability = (int64_t)(major * 100 + minor * 10)};
        add_device(environment, call->place.thread->process, &device);
    }
}

void environment_add_call(Environment *environment, const Call *call) {
    LogProcess *process = call->place.thread->process;
    if (process->version != call->version && call->version != 0) {
        add_version(environment, call->version);
        *(process->version == 0 ? &process->version : &process->other_version) = call->version;
    }
    if (call->report != NULL && call->report->device != NULL) {
        add_device(environment, process, call->report->device);
    }
    environment->has_records |= call->report == NULL;
    if (call->report != NULL && environment->other_source == NULL) {
        environment->other_source = call->report->source;
    }
    environment->has_arguments |= call_has_arguments(call);
    process->has_recorder |= call_recorded_part(call) != NULL;
    size_t own_parts = call->parts.count - (call_recorded_part(call) != NULL);
    bool has_traceback = own_parts > 0 && call->parts.items[own_parts - 1].kind == PART_TRACEBACK;
    environment->records_status |=
        call->status_source != STATUS_NOT_LOGGED || has_traceback || process->has_recorder;
    environment->warned_calls += has_traceback && !call_failed(call) && call_has_warning(call);
    // The times are ISO 8601, so they sort as text.
    if (call->time[0] != '\0') {
        if (environment->first_time[0] == '\0' || strcmp(call->time, environment->first_time) < 0) {
            memcpy(environment->first_time, call->time, TIME_SIZE);
        }
        if (strcmp(call->time, environment->last_time) > 0) {
            memcpy(environment->last_time, call->time, TIME_SIZE);
        }
    }
    const ApiFunction *row = call->place.function->row;
    if (row != NULL && row->reissue == REISSUE_CREATE_HANDLE) {
        arena_reset(&environment->scratch);
        read_capability(environment, call);
    } else if (call->handle != 0) {
        uint64_t key = hash_number((uintptr_t)call->place.thread->process, call->handle);
        if (environment->described_handles.count > MOST_HANDLES) {
            map_free(&environment->described_handles);
        }
        if (map_get(&environment->described_handles, key) == NULL) {
            map_put(&environment->described_handles, key, environment);
            arena_reset(&environment->scratch);
            read_device_properties(environment, call);
        }
    }
}

bool time_in_seconds(const char *text, double *seconds) {
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    double fraction = 0;
    if (rest == NULL || (*rest != '\0' && !slice_to_double(slice_of(rest), &fraction)) ||
        !(fraction >= 0 && fraction < 1)) {
        return false;
    }
    *seconds = (double)timegm(&parts) + fraction;
    return true;
}

bool environment_seconds(const Environment *environment, double *seconds) {
    double first = 0;
    double last = 0;
    if (!time_in_seconds(environment->first_time, &first) ||
        !time_in_seconds(environment->last_time, &last)) {
        return false;
    }
    *seconds = last - first;
    return true;
}

void environment_free(Environment *environment) {
    VECTOR_FREE(&environment->versions);
    VECTOR_FREE(&environment->devices);
    VECTOR_FREE(&environment->processes);
    VECTOR_FREE(&environment->threads);
    arena_free(&environment->lasting);
    arena_free(&environment->scratch);
    map_free(&environment->process_by_key);
    map_free(&environment->label_by_writer);
    map_free(&environment->described_handles);
}

void device_format(Text *text, const Device *device) {
    if (device->name[0] == '\0') {
        text_printf(text, "an sm_%" PRId64 " GPU (name not logged)", device->capability / 10);
        return;
    }
    text_printf(text, "%s (sm_%" PRId64 ", %s", device->name, device->capability / 10,
                figure_bytes(device->memory).text);
    if (device->driver > 0) {
        text_printf(text, ", CUDA driver %" PRId64 ".%" PRId64, device->driver / 1000,
                    device->driver % 1000 / 10);
    }
    text_add(text, ")");
}

void environment_format(Text *text, const Environment *environment) {
    text_add(text, environment->versions.count > 0 ? "cuDNN " : "cuDNN of an unknown version");
    for (size_t i = 0; i < environment->versions.count; i++) {
        text_printf(text, "%s%s", i > 0 ? " and " : "",
                    figure_version(environment->versions.items[i]).text);
    }
    for (size_t i = 0; i < environment->devices.count; i++) {
        text_add(text, i > 0 ? " and " : " on ");
        device_format(text, environment->devices.items[i]);
    }
    if (environment->devices.count == 0) {
        text_add(text, " (the GPU is not logged)");
    }
    if (!environment->has_records && environment->other_source != NULL) {
        text_printf(text, ", according to %s", environment->other_source);
    }
    if (environment->remade == REMADE_FROM_MESSAGE) {
        text_add(
            text,
            ", in a replay by reduce of a call that a message described, and not for the sender");
    } else if (environment->remade != REMADE_NOT) {
        text_printf(text, ", in a replay by reduce --shapes and not for the sender, %s",
                    environment->remade == REMADE_AS_LOGGED
                        ? "whose log shows this failure at larger sizes"
                        : "who may not have had this failure");
    }
    if (environment->failing_data[0] != '\0') {
        text_printf(text, "; reduce found that it fails with --check --fill %s",
                    environment->failing_data);
    }
}
