#include "record/library/intercept.h"

#include <errno.h>
#include <stdatomic.h>

#include "record/library/flight_results.h"
#include "record/library/flights.h"
#include "record/library/record_kinds.h"
#include "record/library/scan_results.h"
#include "record/library/settings.h"
#include "record/library/watcher.h"

// The internal records of one call are kept up to this size.
enum { MOST_RECORD_BYTES = 4 * 1024 * 1024 };

typedef struct {
    const Target *target;
    FunctionKind kind;
    const CallArguments *arguments;
    Identity *identity;

    CallNumber number; // 0 until it is in the log
    bool is_repeat, is_logging, has_own_record, awaits_layout;
    size_t record_bytes;
    Layout *layout;
    Flight *flight;
} OpenCall;

// These belong to the thread's open call, and are empty between calls. A repeat needs none of them,
// and should not pay for setting them up.
static _Thread_local struct {
    Text record;
    Text pack_record; // for the case that the call's own record is cut before its variant pack
    Text tracebacks;  // each is a letter, the record and a line break
    Text description; // a light log of this call alone
} texts;

// cuDNN calls its own public functions, and the program's callback may call them too.
static _Thread_local bool is_inside_cudnn;

static Addresses addresses_of(const OpenCall *call) {
    return (Addresses){call->identity->addresses, call->identity->address_count};
}

static bool is_scanned(const OpenCall *call) {
    return call->target->function != FUNCTION_cudnnBackendPopulateCudaGraph &&
           call->target->function != FUNCTION_cudnnBackendUpdateCudaGraph &&
           call->kind == KIND_COMPUTE && settings_get()->socket != NULL;
}

static bool has_index_on_device(const CallLayout *layout) {
    bool has = false;
    for (size_t i = 0; i < layout->buffer_count; i++) {
        has |= layout->buffers[i].is_index;
    }
    return has;
}

static void begin_flight(OpenCall *call) {
    Text host_arrays = {0};
    const CallLayout *layout = call->layout != NULL ? &call->layout->call : NULL;
    if (layout != NULL && layout->host_array_count > 0) {
        scan_copy_host_arrays(layout, call->arguments->words, &host_arrays);
        if (!has_index_on_device(layout)) {
            scan_results_save_host_arrays(call->number, layout, &host_arrays);
        }
    }
    if (call->kind == KIND_COMPUTE && call->identity->has_stream) {
        call->flight =
            flight_begin(&(FlightRequest){call->number, call->identity->stream, call->is_repeat,
                                          addresses_of(call), call->layout, &host_arrays});
    }
    if (call->kind == KIND_COMPUTE) {
        watcher_wake();
    }
    text_free(&host_arrays);
}

static void add_to_template(OpenCall *call, char letter, Slice text) {
    log_add(letter, call->number, text);
    if (call->awaits_layout) {
        text_printf(&texts.description, "%c0 %.*s\n", letter, SLICE_ARGS(text));
    }
}

static void ask_for_layout(OpenCall *call) {
    call->awaits_layout = false;
    text_printf(&texts.description, "%c0 0\n", LIGHT_RETURN);
    call->layout = layouts_ask(text_slice(&texts.description), addresses_of(call));
}

static void stop_logging(OpenCall *call) {
    if (call->is_logging) {
        call->is_logging = false;
        cudnn_stop_logging(call->target->cudnn);
    }
}

// These make thousands of calls themselves, which would take far longer to log than to run.
static bool nests_many_calls(const OpenCall *call) {
    const char *name = wrapped_functions[call->target->function].name;
    return call->kind == KIND_COMPUTE &&
           (strstr(name, "RNN") != NULL || strstr(name, "MultiHeadAttn") != NULL);
}

// cuDNN logs these records before it launches a kernel, so there is still time to scan the buffers.
static void add_template_record(OpenCall *call, const char *record) {
    bool is_own = !call->has_own_record;
    bool executes_plan = function_executes_plan(call->target->function);
    call->has_own_record = true;
    if (is_own && texts.pack_record.size > 0 && record_is_cut(record)) {
        add_to_template(call, LIGHT_PACK_RECORD, text_slice(&texts.pack_record));
    }
    add_to_template(call, LIGHT_RECORD, text_slice(&texts.record));
    if (executes_plan) {
        identity_learn_plan(call->arguments, text_slice(&texts.record));
    }
    if (call->awaits_layout && is_own != executes_plan) {
        ask_for_layout(call);
        begin_flight(call);
    }
    if (nests_many_calls(call)) {
        stop_logging(call);
    }
}

static void on_record(void *context, int severity, const char *record) {
    OpenCall *call = context;
    if (severity != SEVERITY_INFO) {
        text_printf(&texts.tracebacks, "%c",
                    severity == SEVERITY_WARNING ? LIGHT_WARNING : LIGHT_ERROR);
        log_format_record(&texts.tracebacks, record);
        text_add(&texts.tracebacks, "\n");
        return;
    }
    RecordKind kind = call->is_logging ? record_kind_of(record) : RECORD_OF_LOADING;
    if (kind == RECORD_OF_LOADING || call->record_bytes > MOST_RECORD_BYTES ||
        (call->has_own_record && (kind == RECORD_PUBLIC || call->kind == KIND_SEARCH))) {
        return;
    }
    text_clear(&texts.record);
    log_format_record(&texts.record, record);
    call->record_bytes += texts.record.size;
    if (!call->has_own_record || kind == RECORD_OF_EXECUTION || !call->identity->can_repeat) {
        add_template_record(call, record);
    } else {
        log_add(LIGHT_INFO, call->number, text_slice(&texts.record));
    }
}

static void on_pack_record(void *context, int severity, const char *record) {
    Text *pack_record = context;
    if (severity == SEVERITY_INFO && pack_record->size == 0 &&
        strstr(record, "cudnnBackendFinalize(") != NULL) {
        log_format_record(pack_record, record);
    }
}

static void log_workspace(OpenCall *call) {
    enum { PLAN_WORKSPACE_SIZE = 402, TYPE_INT64 = 3 };
    int64_t bytes = -1;
    if (call->target->cudnn->get_attribute(word_pointer(call->arguments->words[1]),
                                           PLAN_WORKSPACE_SIZE, TYPE_INT64, 1, &(int64_t){0},
                                           &bytes) == 0 &&
        bytes >= 0) {
        text_clear(&texts.record);
        text_add_count(&texts.record, (uint64_t)bytes);
        add_to_template(call, LIGHT_WORKSPACE, text_slice(&texts.record));
    }
}

// Logs what the record of an execution lacks, and leaves logging on.
static void describe_execution(OpenCall *call) {
    PackContents pack;
    identity_copy_pack(call->arguments, &pack);
    cudnn_begin_own_calls();
    // The plan's own size does not hold for other shapes.
    if (call->identity->has_whole_plan && pack.override_uids.count == 0) {
        log_workspace(call);
    }
    for (size_t i = 0; pack_format_override(&pack, i, &texts.record); i++) {
        add_to_template(call, LIGHT_OVERRIDE, text_slice(&texts.record));
    }
    cudnn_start_logging(call->target->cudnn);
    cudnn_listen(on_pack_record, &texts.pack_record);
    pack_finalize_copy(&pack, call->target->cudnn);
    cudnn_end_own_calls();
    pack_free(&pack);
}

static int call_cudnn(OpenCall *call) {
    cudnn_listen(on_record, call);
    int status = call_with_arguments(call->target->real, call->arguments);
    cudnn_listen(NULL, NULL);
    return status;
}

static void begin_description(OpenCall *call) {
    call->awaits_layout = true;
    text_printf(&texts.description, LIGHT_SECTION "0 0 0\n%c0 0 0", LIGHT_NEW_CALL);
    for (size_t i = 0; i < call->identity->address_count; i++) {
        log_format_hex(&texts.description, call->identity->addresses[i]);
    }
    text_add(&texts.description, "\n");
}

static int make_new_call(OpenCall *call) {
    Identity *identity = call->identity;
    TemplateId template_id = {0};
    call->number = log_new_call(addresses_of(call), identity->can_repeat ? &template_id : NULL);
    if (is_scanned(call) && call->layout == NULL) {
        begin_description(call);
    } else {
        begin_flight(call);
    }
    if (function_executes_plan(call->target->function)) {
        describe_execution(call);
    } else {
        cudnn_start_logging(call->target->cudnn);
    }
    call->is_logging = true;
    int status = call_cudnn(call);
    stop_logging(call);
    if (status != 0 || !identity->can_repeat) {
        return status;
    }
    // Before 8.3 an execution has no second record. Its repeats can be scanned all the same.
    if (call->awaits_layout && call->has_own_record) {
        ask_for_layout(call);
    }
    if (call->target->function == FUNCTION_cudnnBackendExecute) {
        identity_of_call(call->target->function, call->arguments, identity);
    }
    log_keep_template(identity->key, template_id);
    if (call->layout != NULL) {
        layouts_keep(identity->key, call->layout);
    }
    return status;
}

static int make_computing_call(OpenCall *call) {
    if (call->identity->can_repeat) {
        call->layout = is_scanned(call) ? layouts_find(call->identity->key) : NULL;
        bool lacks_layout = is_scanned(call) && call->layout == NULL && layouts_can_be_asked();
        call->number = lacks_layout ? 0 : log_repeat(call->identity->key, addresses_of(call));
    }
    if (call->number == 0) {
        return make_new_call(call);
    }
    call->is_repeat = true;
    begin_flight(call);
    return call_cudnn(call);
}

// A repeat of any other call is logged only if it fails.
static int make_setup_call(OpenCall *call) {
    if (!call->identity->can_repeat || !log_has_template(call->identity->key)) {
        return make_new_call(call);
    }
    int status = call_cudnn(call);
    if (status != 0) {
        call->number = log_repeat(call->identity->key, addresses_of(call));
    }
    return status;
}

// Such a call has no effect if it fails, so it can be made again to have its arguments logged.
static int make_assembly_call(OpenCall *call) {
    int status = call_cudnn(call);
    if (status == 0 || call->target->function == FUNCTION_cudnnBackendDestroyDescriptor) {
        return status;
    }
    text_clear(&texts.tracebacks);
    return make_new_call(call);
}

// The heuristics log why they pass over each engine when they are asked for their results.
static bool asks_heuristics(const OpenCall *call) {
    enum { ENGINEHEUR_RESULTS = 202 };
    return call->target->function == FUNCTION_cudnnBackendGetAttribute &&
           (int)call->arguments->words[1] == ENGINEHEUR_RESULTS;
}

static void describe_failure(OpenCall *call, int status, Text *text) {
    cudnn_begin_own_calls();
    text_printf(text, " %d %s", status, call->target->cudnn->status_name(status));
    cudnn_end_own_calls();
    void *context = NULL;
    if (cuda_driver_is_loaded() && cuda.current_context(&context) == 0 && context != NULL) {
        size_t free_bytes = 0;
        int mode = cuda_relax_capture();
        if (cuda.memory_info(&free_bytes, &(size_t){0}) == 0) {
            text_printf(text, " %zu", free_bytes);
        }
        cuda_restore_capture(mode);
        flights_look_for_fault();
    }
}

static void log_outcome(OpenCall *call, int status, bool is_new) {
    if (call->number == 0) {
        call->number = log_new_call((Addresses){0}, NULL);
    }
    Slice rest = status != 0 || is_new ? text_slice(&texts.tracebacks) : (Slice){0};
    for (Slice line; slice_take_line(&rest, &line);) {
        log_add(line.data[0], call->number, slice_skip(line, 1));
    }
    text_clear(&texts.record);
    if (status != 0) {
        describe_failure(call, status, &texts.record);
    }
    log_return(call->number, text_slice(&texts.record));
}

static void warn_of_newer_cudnn(const Cudnn *cudnn) {
    static atomic_bool has_warned;
    if (cudnn->version > NEWEST_KNOWN_CUDNN && !atomic_exchange(&has_warned, true)) {
        log_message(
            "cuDNN %zu is newer than this cudnnlog, so functions that are new in it are not "
            "recorded; plain record has them all",
            cudnn->version);
    }
}

static int record_call(OpenCall *call) {
    warn_of_newer_cudnn(call->target->cudnn);
    identity_of_call(call->target->function, call->arguments, call->identity);
    bool assembles = call->kind == KIND_ASSEMBLY || call->identity->is_of_pack;
    int status = call->kind == KIND_COMPUTE            ? make_computing_call(call)
                 : assembles && !asks_heuristics(call) ? make_assembly_call(call)
                                                       : make_setup_call(call);
    flight_end(call->flight, status == 0);
    identity_note_effect(call->target->function, call->target->effect, call->arguments,
                         call->identity, status);
    if (call->number != 0 || status != 0) {
        log_outcome(call, status, call->has_own_record);
    }
    return status;
}

static void free_texts(void) {
    if (texts.record.data != NULL || texts.pack_record.data != NULL ||
        texts.tracebacks.data != NULL || texts.description.data != NULL) {
        text_free(&texts.record);
        text_free(&texts.pack_record);
        text_free(&texts.tracebacks);
        text_free(&texts.description);
    }
}

int intercept_call(const Target *target, const CallArguments *arguments) {
    if (target->function == FUNCTION_cudnnSetCallback) {
        return cudnn_set_program_callback(target->cudnn, arguments);
    }
    if (target->function == FUNCTION_cudnnGetCallback) {
        return cudnn_get_program_callback(target->cudnn, target->real, arguments);
    }
    if (is_inside_cudnn || log_is_stopped()) {
        return call_with_arguments(target->real, arguments);
    }
    int saved_errno = errno;
    Identity identity;
    OpenCall call = {target, wrapped_functions[target->function].kind, arguments,
                     .identity = &identity};
    is_inside_cudnn = true;
    int status = record_call(&call);
    layout_release(call.layout);
    free_texts();
    is_inside_cudnn = false;
    errno = saved_errno;
    return status;
}
