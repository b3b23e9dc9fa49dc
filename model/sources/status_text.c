#include "model/sources/status_text.h"

#include <stdio.h>

#include "base/pattern.h"
#include "model/values/constants.h"

// Programs that were built for cuDNN 8 print the statuses of cuDNN 9 as numbers. The numbers of
// each thousand follow one another, and the thousand itself is the category.
static const struct {
    const char *category, *details;
} statuses[] = {
    {"", "NOT_INITIALIZED|SUBLIBRARY_VERSION_MISMATCH|SERIALIZATION_VERSION_MISMATCH|DEPRECATED|"
         "LICENSE_ERROR|RUNTIME_IN_PROGRESS|RUNTIME_FP_OVERFLOW|SUBLIBRARY_LOADING_FAILED"},
    {"BAD_PARAM", "|NULL_POINTER|MISALIGNED_POINTER|NOT_FINALIZED|OUT_OF_BOUND|SIZE_INSUFFICIENT|"
                  "STREAM_MISMATCH|SHAPE_MISMATCH|DUPLICATED_ENTRIES|ATTRIBUTE_TYPE|"
                  "CUDA_GRAPH_MISMATCH|DESCRIPTOR_TYPE"},
    {"NOT_SUPPORTED",
     "GRAPH_PATTERN|SHAPE|DATA_TYPE|LAYOUT|INCOMPATIBLE_CUDA_DRIVER|INCOMPATIBLE_CUDART|"
     "ARCH_MISMATCH|RUNTIME_PREREQUISITE_MISSING|SUBLIBRARY_UNAVAILABLE|"
     "SHARED_MEMORY_INSUFFICIENT|PADDING|BAD_LAUNCH_PARAM|CUDA_GRAPH_NATIVE_API|"
     "INVALID_DYNAMIC_SHAPE"},
    {"INTERNAL_ERROR", "COMPILATION_FAILED|UNEXPECTED_VALUE|HOST_ALLOCATION_FAILED|"
                       "DEVICE_ALLOCATION_FAILED|BAD_LAUNCH_PARAM|TEXTURE_CREATION_FAILED"},
    {"EXECUTION_FAILED", "CUDA_DRIVER|CUBLAS|CUDART|CURAND"},
};

// As XLA, ONNX Runtime, Paddle, TensorRT, the checks of TensorFlow and Caffe, dlib and C programs
// print it. The numbers of cuDNN 9 start at 1001, so the two sets cannot be confused.
#define NUMBERED_STATUS                                                                            \
    "(?i)(?:\\bcudnn (?:status|failure|error)(?: code| in \\w+)?[ :=(]{1,3}|"                      \
    "== CUDNN_STATUS_SUCCESS \\((?=\\d+ vs)|Error while calling cudnn.* code: |"                   \
    "\\bcudnn[A-Z]\\w+(?:\\(\\))? (?:returned|failed with)(?: status| error)?(?: code)?:? )"       \
    "([1-9]|1[0-4]|[1-5]0\\d\\d)(?![.,]?\\w)"

static bool name_number(uint64_t number, char status[STATUS_NAME_SIZE]) {
    if (number < 1000) {
        const char *name = api_status_before_9(number);
        return name != NULL && snprintf(status, STATUS_NAME_SIZE, "%s", name) > 0;
    }
    const char *category = statuses[number / 1000 - 1].category;
    Slice details = slice_of(statuses[number / 1000 - 1].details);
    Slice detail = {0};
    for (uint64_t i = 0; i < number % 1000; i++) {
        if (!slice_take_piece(&details, '|', &detail)) {
            detail = (Slice){0};
            break;
        }
    }
    if (category[0] == '\0' && detail.size == 0) {
        return false;
    }
    snprintf(status, STATUS_NAME_SIZE, "CUDNN_STATUS_%s%s%.*s", category,
             category[0] != '\0' && detail.size > 0 ? "_" : "", SLICE_ARGS(detail));
    return true;
}

bool status_is_known(Slice name) {
    if (!slice_take(&name, "CUDNN_STATUS_")) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        Slice detail = name;
        if (slice_take(&detail, statuses[i].category) &&
            (detail.size == 0 ? i > 0
                              : (i == 0 || slice_take(&detail, "_")) && detail.size > 0 &&
                                    slice_is_any(detail, statuses[i].details))) {
            return true;
        }
    }
    return slice_is_any(name, "ALLOC_FAILED|ARCH_MISMATCH|INVALID_VALUE|MAPPING_ERROR|"
                              "RUNTIME_PREREQUISITE_MISSING|VERSION_MISMATCH");
}

static bool is_capital(Slice text, size_t at) {
    return at < text.size && text.data[at] >= 'A' && text.data[at] <= 'Z';
}

// The next word may be glued to the name, as in "CUDNN_STATUS_BAD_PARAMTraceback".
static Slice capitals_at_start(Slice text) {
    size_t size = 0;
    while (is_capital(text, size) || (size < text.size && text.data[size] == '_')) {
        size++;
    }
    size -= size > 0 && size + 1 < text.size && text.data[size] >= 'a' && text.data[size] <= 'z';
    return slice_without_suffix((Slice){text.data, size}, "_");
}

bool status_in_text(Slice text, char status[STATUS_NAME_SIZE]) {
    Slice cursor = text;
    while (slice_take_until(&cursor, "CUDNN_STATUS_", &(Slice){0})) {
        Slice name = capitals_at_start(cursor);
        if (name.size > 2 && !slice_starts_with(name, "SUCCESS")) {
            snprintf(status, STATUS_NAME_SIZE, "CUDNN_STATUS_%.*s", SLICE_ARGS(name));
            return true;
        }
    }
    Slice digits;
    uint64_t number = 0;
    return text_reports_on_cudnn(text) && pattern_capture(NUMBERED_STATUS, text, &digits) &&
           slice_take_unsigned(&digits, &number) && name_number(number, status);
}

bool text_names_cudnn(Slice text) {
    return slice_find(text, "udnn") != NULL || slice_find(text, "uDNN") != NULL ||
           slice_find(text, "UDNN") != NULL;
}

bool text_reports_on_cudnn(Slice text) {
    static const char *const words[] = {"rror", "RROR", "ail", "xception", "status", "returned"};
    for (size_t i = 0; i < COUNT_OF(words) && text_names_cudnn(text); i++) {
        if (slice_find(text, words[i]) != NULL) {
            return true;
        }
    }
    return false;
}
