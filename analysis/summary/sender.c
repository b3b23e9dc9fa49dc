#include "analysis/summary/sender.h"

#include <ctype.h>

enum { MOST_CALLS = 20000 };

static const struct {
    const char *name;
    const char *library; // the start of a file's name
    const char *signs;   // on the console: "first|second"
} frameworks[FRAMEWORKS] = {
    [FRAMEWORK_PYTORCH] = {"PyTorch", "libtorch",
                           "/torch/|\\torch\\|torch.|/aten/src/|RuntimeError: "
                           "cuDNN|ConvolutionParams|mha_graph|unable to find an engine"},
    [FRAMEWORK_JAX] = {"JAX", "xla_cuda_plugin",
                       "/jax/|\\jax\\|jaxlib|jax.errors|JaxRuntimeError|XlaRuntimeError"},
    [FRAMEWORK_TENSORFLOW] = {"TensorFlow", "libtensorflow",
                              "tensorflow/core|tensorflow/python|tensorflow\\python|tensorflow/"
                              "stream_executor|tensorflow.python|No algorithm worked"},
};

static bool has_any(Slice line, const char *signs) {
    Slice cursor = slice_of(signs);
    Slice sign;
    while (slice_take_piece(&cursor, '|', &sign)) {
        if (slice_find_slice(line, sign) != NULL) {
            return true;
        }
    }
    return false;
}

static bool has_word(Slice line, const char *word) {
    size_t size = strlen(word);
    for (const char *at = NULL; (at = slice_find(line, word)) != NULL;
         line = slice_between(at + size, slice_end(line))) {
        if ((at == line.data || !isalnum((unsigned char)at[-1])) &&
            (at + size == slice_end(line) || !isalnum((unsigned char)at[size]))) {
            return true;
        }
    }
    return false;
}

void sender_add_text(Sender *sender, const char *file, Slice line) {
    // Most lines of a log with labels are nothing but a label, such as "[rank3]:".
    if (memchr(line.data, ' ', line.size) == NULL) {
        return;
    }
    for (Framework framework = FRAMEWORK_PYTORCH; framework < FRAMEWORKS; framework++) {
        sender->console_lines[framework] += has_any(line, frameworks[framework].signs);
    }
    sender->on_windows = sender->on_windows || has_any(line, ".dll|\\site-packages\\|WinError");
    if (sender->nan_file != file && (has_word(line, "nan") || has_word(line, "NaN"))) {
        sender->nan_file = file;
    }
}

void sender_add_recording(Sender *sender, const Recording *recording) {
    for (size_t i = 0; i < recording->library_count; i++) {
        Slice name = slice_of(basename(recording->libraries[i].path));
        for (Framework framework = FRAMEWORK_PYTORCH; framework < FRAMEWORKS; framework++) {
            sender->loaded[framework] |= slice_starts_with(name, frameworks[framework].library);
        }
    }
}

// On Windows a pointer is printed as 16 digits without "0x".
static void look_for_address(Sender *sender, const Call *call) {
    Slice rest = text_slice(&call->text);
    Slice before;
    if (slice_take_until(&rest, "; addr=0", &before)) {
        sender->has_seen_address = true;
        sender->on_windows |= slice_starts_with(rest, "00");
    }
}

// PyTorch gives a convolution's tensors their letters as uids, and numbers attention's from 0.
static bool has_uids_of_pytorch(const CallValues *values) {
    const Attention *attention = values->attention;
    return attention != NULL
               ? attention->uids[ATTENTION_Q] == 0 && attention->uids[ATTENTION_K] == 1 &&
                     attention->uids[ATTENTION_V] == 2
               : graph_tensor(values->graph, 'x') != NULL &&
                     graph_tensor(values->graph, 'w') != NULL;
}

// TensorFlow and JAX share the code that makes a handle and then asks for cuDNN's version. JAX also
// asks for it on import. PyTorch sets the stream each time that it fetches its handle.
static void add_call_after_handle(Sender *sender, const Call *call, Catalog *catalog) {
    const Function *function = call->place.function;
    bool sets_stream = function_has(function, FUNCTION_SETS_STREAM);
    if (sender->stream_calls == 0 && !sets_stream) {
        if (function_has(function, FUNCTION_GIVES_VERSION_PART)) {
            sender->by_calls = sender->asked_version_first ? FRAMEWORK_JAX : FRAMEWORK_TENSORFLOW;
        }
        sender->is_decided = true;
    } else if (call_computes(call) && function->has_status_record) {
        const CallValues *values = &catalog_computation(catalog, call)->values;
        sender->by_calls = values->graph != NULL && has_uids_of_pytorch(values) ? FRAMEWORK_PYTORCH
                                                                                : FRAMEWORK_UNKNOWN;
        sender->is_decided = true;
    } else if (sets_stream) {
        // Setting the stream that the handle already has is what few other programs do. A new
        // handle has the default stream.
        const Argument *arguments = catalog_computation(catalog, call)->values.arguments;
        const Argument *stream = argument_child(arguments, "streamId");
        uint64_t address = stream != NULL ? stream->address : 0;
        sender->is_decided = sender->stream_calls++ > 0;
        sender->by_calls = address == sender->stream ? FRAMEWORK_PYTORCH : FRAMEWORK_UNKNOWN;
        sender->stream = address;
    }
}

void sender_add_call(Sender *sender, const Call *call, Catalog *catalog) {
    const Function *function = call->place.function;
    if (sender->calls >= MOST_CALLS || !call_is_counted(call) || function->only_assembles) {
        return;
    }
    sender->calls++;
    if (!sender->has_seen_address) {
        look_for_address(sender, call);
    }
    if (sender->thread == NULL && function_is_reissued_as(function, REISSUE_CREATE_HANDLE)) {
        sender->thread = call->place.thread;
    } else if (sender->thread == NULL) {
        sender->asked_version_first |= function_has(function, FUNCTION_GIVES_VERSION_PART);
    } else if (!sender->is_decided && call->place.thread == sender->thread) {
        add_call_after_handle(sender, call, catalog);
    }
}

// A program often loads a second framework, as for TensorBoard, so that alone does not decide.
Framework sender_framework(const Sender *sender) {
    Framework best = FRAMEWORK_UNKNOWN;
    unsigned best_votes = 0;
    bool is_tied = false;
    for (Framework framework = FRAMEWORK_PYTORCH; framework < FRAMEWORKS; framework++) {
        bool leads_console = sender->console_lines[framework] > 0;
        for (Framework other = FRAMEWORK_PYTORCH; other < FRAMEWORKS; other++) {
            leads_console &= other == framework ||
                             sender->console_lines[other] < sender->console_lines[framework];
        }
        unsigned votes = 2U * (sender->by_calls == framework) + 2U * sender->loaded[framework] +
                         3U * leads_console;
        is_tied = votes == best_votes || (is_tied && votes < best_votes);
        best = votes > best_votes ? framework : best;
        best_votes = votes > best_votes ? votes : best_votes;
    }
    return is_tied ? FRAMEWORK_UNKNOWN : best;
}

const char *framework_name(Framework framework) {
    return frameworks[framework].name;
}
