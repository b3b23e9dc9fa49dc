#include "replay/pytorch/script_text.h"

#include <inttypes.h>

#include "replay/plan/recipe_data.h"
#include "replay/plan/saved_call.h"
#include "replay/pytorch/data.h"

static const char compare_function[] =
    "def compare(name, result, expected, tolerance, terms=0):\n"
    "    \"\"\"The tolerance is relative to the largest element, or to the terms of its "
    "sum.\"\"\"\n"
    "    print(\"Comparing\", name)\n"
    "    size = expected.nan_to_num(0, 0, 0).abs().max().item()\n"
    "    limit = tolerance * max(size, torch.as_tensor(terms).item(), "
    "torch.finfo(result.dtype).tiny)\n"
    "    torch.testing.assert_close(result, expected.to(result.dtype), rtol=0, atol=limit)\n";

static void write_comment(FILE *out, int depth, Text *text) {
    python_write_comment(out, depth, text_string(text));
    text_free(text);
}

static void write_heading(FILE *out, const PythonScript *script) {
    // Python takes a comment on the first two lines for the file's encoding, so none is there.
    fprintf(
        out,
        "\"\"\"Makes %s of a cuDNN log, and exits with 1 on an error or a wrong result.\"\"\"\n\n",
        script->calls.count == 1 ? "one call" : "the calls");
    Text text = {0};
    text_add(&text, "Logged with ");
    environment_format(&text, &script->plan->job->environment);
    text_add(&text,
             ". PyTorch cannot pin the engine or algorithm, the workspace, the free memory or "
             "where the outputs lie.");
    write_comment(out, 0, &text);
    for (size_t i = 0; i < script->left_out.count; i++) {
        const TorchCall *call = script->left_out.items[i];
        text_printf(&text, "Left out: call %" PRIu64 "%s (%s), because %s.",
                    call->step.place.number, call->failed ? ", which failed" : "",
                    call->description, call->translation.refusal);
        write_comment(out, 0, &text);
    }
}

static void write_settings(FILE *out, const PythonScript *script, unsigned needs) {
    unsigned logged = script->logged_needs;
    const char *override = plan_tf32_override(script->plan);
    bool has_graphs = (needs & NEEDS_GRAPH_CONVOLUTION) != 0;
    bool has_legacy = (needs & NEEDS_LEGACY_CONVOLUTION) != 0;
    bool is_legacy = has_legacy && !has_graphs;
    bool uses_os = is_legacy || override != NULL;
    bool is_saved = (needs & NEEDS_SAVED) != 0;
    fprintf(out, "%s%s%simport torch\n", uses_os ? "import os\n" : "",
            is_saved ? "from pathlib import Path\n" : "", uses_os || is_saved ? "\n" : "");
    fputs((needs & NEEDS_FUNCTIONAL) != 0 ? "import torch.nn.functional as F\n" : "", out);
    fputs(is_saved ? "from safetensors.torch import load_file\n" : "", out);
    fputs((needs & NEEDS_SDPA_KERNEL) != 0
              ? "from torch.nn.attention import SDPBackend, sdpa_kernel\n"
              : "",
          out);
    fputs("\n", out);
    if (override != NULL) {
        fprintf(out, "os.environ[\"NVIDIA_TF32_OVERRIDE\"] = \"%s\"\n", override);
    }
    fputs(
        is_legacy
            ? "os.environ[\"TORCH_CUDNN_V8_API_DISABLED\"] = \"1\"  # the log uses the legacy API\n"
        : has_legacy
            ? "# The log's convolutions use both APIs, and PyTorch will use only the graph API.\n"
            : "",
        out);
    fputs("torch.set_default_device(\"cuda\")\n", out);
    fputs((needs & NEEDS_SEED) != 0 ? "torch.manual_seed(0)\n" : "", out);

    // A call's own math type counts for more than what the rest of the log suggests.
    unsigned tf32 = (needs & (NEEDS_TF32 | NEEDS_NO_TF32)) != 0 ? needs : logged;
    const char *allow_tf32 =
        python_bool((tf32 & NEEDS_TF32) != 0 || (needs & NEEDS_TF32_FLAG) == 0);
    const char *benchmark = python_bool(script->autotunes);
    const char *deterministic = python_bool((logged & NEEDS_NONDETERMINISTIC) == 0);
    bool sets_globals = (needs & NEEDS_GLOBAL_FLAGS) != 0;
    bool has_arguments = (needs & NEEDS_FLAG_ARGUMENTS) != 0;
    if (has_graphs || has_legacy) {
        fputs("# A log does not hold these flags. The values agree with the choices in it.\n", out);
    }
    if (sets_globals) {
        fprintf(out,
                "torch.backends.cudnn.benchmark = %s\n"
                "torch.backends.cudnn.deterministic = %s\n",
                benchmark, deterministic);
    }
    if ((needs & NEEDS_TF32_FLAG) != 0 &&
        (sets_globals || !has_arguments || script->calls.count > 1)) {
        fprintf(out, "torch.backends.cudnn.allow_tf32 = %s%s\n", allow_tf32,
                (needs & NEEDS_TF32) != 0 && (needs & NEEDS_NO_TF32) != 0
                    ? "  # some of the logged calls forbid it"
                    : "");
    }
    if (has_arguments) {
        fprintf(out, "FLAGS = dict(benchmark=%s, deterministic=%s, allow_tf32=%s)\n", benchmark,
                deterministic, allow_tf32);
    }
}

static void add_outcome(Text *text, const LoggedOutcome *logged) {
    if (logged->fault != NULL) {
        text_printf(text, " Its kernels ended in %s.", logged->fault);
    } else if (logged->failed) {
        text_printf(text, " It failed with %s%s%s.",
                    logged->status != NULL ? status_in_words(logged->status) : "an error",
                    logged->reason != NULL ? ": " : "",
                    logged->reason != NULL ? logged->reason : "");
    } else if (logged->never_returned || logged->wrote_nan) {
        text_add(text, logged->never_returned ? " It never returned." : " It wrote NaN.");
    } else {
        text_add(text, " The heuristics refused engines for it, and no plan follows in the log.");
    }
}

static void write_call(FILE *out, int depth, const PythonScript *script, const TorchCall *call) {
    const Recipe *recipe = call->step.recipe;
    DataSet data = script->options->data;
    Text text = {0};
    text_printf(&text, "Call %" PRIu64, call->step.place.number);
    if (script->plan->job->environment.processes.count > 1) {
        text_printf(&text, " of process %" PRIu64, call->step.place.thread->process->id);
    }
    text_printf(&text, ": %s", call->description);
    if (recipe->operation != NULL) {
        Text choice = {0};
        choice_format(&choice, &recipe->operation->choice, false);
        text_printf(&text, "%s%s", choice.size > 0 ? "; " : "", text_string(&choice));
        text_free(&choice);
    }
    text_add(&text, ".");
    if (call->failed) {
        add_outcome(&text, call->step.logged);
    }
    if (recipe->is_alternative) {
        text_add(&text, " The message may be about one of the two other directions instead.");
    }
    if (data != DATA_MILD && recipe_suits(recipe, data)) {
        text_printf(&text, " In this data, %s.", data_set_description(data));
    }
    if (recipe->saved != NULL && recipe->saved->missing != NULL) {
        text_printf(&text, " Note that %s.", recipe->saved->missing);
    }
    write_comment(out, depth, &text);
    python_write(out, depth, slice_of(call->translation.lines));
}

// Calls in several files can have the same number.
static void write_name(FILE *out, const PythonScript *script, size_t index) {
    uint64_t number = script->calls.items[index]->step.place.number;
    size_t earlier = 0;
    for (size_t i = 0; i < index; i++) {
        earlier += script->calls.items[i]->step.place.number == number;
    }
    fprintf(out, "call_%" PRIu64, number);
    if (earlier > 0) {
        fprintf(out, "_%zu", earlier + 1);
    }
}

void python_script_write(FILE *out, const PythonScript *script) {
    unsigned needs = 0;
    for (size_t i = 0; i < script->calls.count; i++) {
        needs |= script->calls.items[i]->translation.needs;
    }
    write_heading(out, script);
    write_settings(out, script, needs);
    data_write_functions(out, needs);
    if ((needs & NEEDS_COMPARE) != 0) {
        fprintf(out, "\n\n%s", compare_function);
    }
    if (script->calls.count == 1) {
        fputs("\n\n", out);
        write_call(out, 0, script, script->calls.items[0]);
    } else {
        for (size_t i = 0; i < script->calls.count; i++) {
            fputs("\n\ndef ", out);
            write_name(out, script, i);
            fputs("():\n", out);
            write_call(out, 1, script, script->calls.items[i]);
        }
        fputs("\n\n", out);
        for (size_t i = 0; i < script->calls.count; i++) {
            write_name(out, script, i);
            fputs("()\n", out);
        }
    }
    size_t left_out = script->left_out.count;
    if (left_out > 0) {
        fprintf(out,
                "print(\"Nothing failed, but this script leaves out %zu call%s of the log.\")\n",
                left_out, plural(left_out));
    }
}
