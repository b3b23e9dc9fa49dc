#include "replay/export/program.h"

#include <inttypes.h>

#include "model/calls/call_text.h"
#include "replay/export/loops.h"
#include "replay/export/script.h"

// A loop hides the call numbers of its later rounds, so it is used only if it saves this many
// lines.
enum { FEWEST_SAVED_LINES = 200 };
// The call's block, and one for each of its buffers that may grow.
enum { CALL_BLOCKS = 4 };

typedef struct {
    Script *script;
    FILE *out;
    LoopFinder loops;
    PlanCursor cursor;
    Code code;
} MainWriter;

static CallPlace place_at(MainWriter *writer, size_t position) {
    writer->cursor.next = writer->script->offsets.items[position];
    plan_next(writer->script->definitions.plan, &writer->cursor);
    return writer->cursor.step.place;
}

static void write_statement(MainWriter *writer, const Statement *statement, CallPlace place) {
    Code *code = &writer->code;
    if (statement->function == NULL) {
        code_line(code, "%s", statement->rest);
    } else {
        code_line(code, "%s(%" PRIu64 "%s); // call %" PRIu64 ", line %" PRIu64,
                  statement->function, place.number, statement->rest, place.number, place.line);
    }
    fputs(text_string(&code->text), writer->out);
    text_clear(&code->text);
}

static void write_statements(MainWriter *writer, size_t start, size_t end) {
    const Script *script = writer->script;
    Code *code = &writer->code;
    const LogProcess *process = NULL;
    while (start < end && !script->definitions.plan->failed) {
        CallPlace place = place_at(writer, start);
        if (place.thread->process != process &&
            script->definitions.plan->job->environment.processes.count > 1) {
            process = place.thread->process;
            code_comment(code, "Process %" PRIu64 " in %s", process->id, process->file);
        }
        Loop loop = loop_finder_at(&writer->loops, start, end);
        if (loop.length * (loop.rounds - 1) < FEWEST_SAVED_LINES) {
            write_statement(writer, script->statements.items[script->sequence.items[start++]],
                            place);
            continue;
        }
        CallPlace last = place_at(writer, start + loop.length * loop.rounds - 1);
        code_comment(code,
                     "Until call %" PRIu64 ", line %" PRIu64
                     ". The numbers are those of the first round.",
                     last.number, last.line);
        code_line(code, "for (size_t round%d = 0; round%d < %zu; round%d++) {", code->depth,
                  code->depth, loop.rounds, code->depth);
        write_statements(writer, start, start + loop.length);
        code_line(code, "}");
        start += loop.length * loop.rounds;
    }
}

static void write_main(Script *script, FILE *out) {
    static const char *const distributions[] = {"DEFAULT", "NORMAL", "UNIFORM", "ONES", "ZEROS"};
    const Values *values = &script->definitions.options->values;
    MainWriter writer = {script, out,
                         .loops = loop_finder_new(script->sequence.items, script->sequence.count)};
    code_line(&writer.code, "int main(int argc, char **argv) {");
    if (plan_tf32_override(script->definitions.plan) != NULL) {
        code_line(&writer.code, "setenv(\"NVIDIA_TF32_OVERRIDE\", \"%s\", 0);",
                  plan_tf32_override(script->definitions.plan));
    }
    code_line(&writer.code, "start(argc, argv, (Values){VALUES_%s, .scale = %s, .seed = %s});",
              distributions[values->distribution], code_real(&writer.code, values->scale, false),
              code_size(&writer.code, values->seed));
    write_statements(&writer, 0, script->sequence.count);
    code_line(&writer.code, "return exit_status;");
    code_line(&writer.code, "}");
    fputs(text_string(&writer.code.text), out);
    code_free(&writer.code);
    loop_finder_free(&writer.loops);
    VECTOR_FREE(&writer.cursor.addresses);
}

// Only a name that is safe on a command line goes into the build command.
static Slice stem_of(const char *path) {
    const char *name = path != NULL ? basename(path) : "";
    Slice stem = slice_without_suffix(slice_of(name), ".c");
    size_t safe = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");
    return name[safe] == '\0' && stem.size > 0 && stem.size < safe && name[0] != '-'
               ? stem
               : slice_of("repro");
}

static void add_origin(Code *code, const Script *script) {
    const Job *job = script->definitions.plan->job;
    const Step *failure = &script->first_failure;
    Text text = {0};
    environment_format(&text, &job->environment);
    code_comment(code, "Makes the cuDNN calls of %s%s, with seeded inputs. Logged by %s.",
                 strcmp(job->files.items[0], "-") == 0 ? "a log" : basename(job->files.items[0]),
                 job->files.count > 1 ? " and the job's other logs" : "", text_string(&text));
    if (failure->recipe != NULL) {
        code_comment(code, "For %s (call %" PRIu64 ", line %" PRIu64 ") %s.",
                     failure->place.function->name, failure->place.number, failure->place.line,
                     routine_logged_failure(failure, &code->arena));
    } else {
        code_comment(code, "The log shows no failure of these calls.");
    }
    text_free(&text);
}

static size_t at_least_one(size_t count) {
    return count > 0 ? count : 1;
}

static void add_head(Code *code, const Script *script, const char *path) {
    static const char *const headers[] = {"cuda_runtime_api", "cudnn", "errno", "math",
                                          "stdarg",           "stdio", "stdlib"};
    const ReplayOptions *options = script->definitions.options;
    Slice stem = stem_of(path);
    text_printf(&code->text,
                "// cc %.*s.c -o %.*s -I/usr/local/cuda/include -L/usr/local/cuda/lib64 -lcudnn "
                "-lcudart%s\n//\n",
                SLICE_ARGS(stem), SLICE_ARGS(stem),
                options->check || script->definitions.plan->saved.with_data.count > 0 ? " -lm -O2"
                                                                                      : "");
    add_origin(code, script);
    if (script->left_out > 0) {
        code_comment(code,
                     "Each function makes its own descriptors, so %s of the log's calls are left "
                     "out: they only set up or ask.",
                     figure_count(script->left_out).text);
    }
    if (options->data != DATA_MILD) {
        code_comment(code,
                     "The calls that it suits get the stress data \"%s\": %s. The sender need not "
                     "have had such data. "
                     "With --fill normal they get ordinary random numbers instead.",
                     data_set_name(options->data), data_set_description(options->data));
    }
    const SavedSource *saved = &script->definitions.plan->saved;
    if (saved->used.count > saved->with_data.count) {
        code_comment(code, "It holds index data of the sender's, such as lengths or labels, where "
                           "that was saved.");
    }
    if (saved->with_data.count > 0) {
        code_comment(
            code,
            "Calls that were saved whole get the sender's values, whatever the options say. "
            "It reads them from .safetensors files in the current folder or beside the program.");
    }
    if (options->check) {
        code_comment(code, "It checks the results against a reference that it computes on the CPU, "
                           "and a call that fails a check counts as failed.");
    }
    code_comment(
        code, "It exits with 1 if a call fails, else with 2 if one could not be made. "
              "It takes --fill, --scale and --seed, and then has the same data as cudnnlog replay. "
              "Written by cudnnlog; start reading at main().");
    if (plan_tf32_override(script->definitions.plan) != NULL) {
        code_line(code, "#define _POSIX_C_SOURCE 200809L");
    }
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        code_line(code, "#include <%s.h>", headers[i]);
    }
    code_line(code, "\n#pragma GCC diagnostic ignored \"-Wdeprecated-declarations\"\n");
    const Scheduler *scheduler = &script->scheduler;
    code_line(code,
              "enum { HANDLES = %zu, STREAMS = %zu, SLOTS = %zu, BLOCKS = %d, BUFFERS = %zu, "
              "ALIGNMENT = %d };\n",
              at_least_one(scheduler->handles.slots.taken.count),
              BUILT_IN_STREAMS + scheduler->handles.streams.count,
              at_least_one(scheduler->states.slots.taken.count), CALL_BLOCKS,
              at_least_one(script->most_buffers), LAYOUT_ALIGNMENT);
}

bool program_write(FILE *out, Plan *plan, const ExportOptions *options, const char *path,
                   uint64_t *skipped) {
    Script script = {.definitions = {plan, &options->replay, .arena.overflow = &plan->paged}};
    script_compose(&script, options->all_calls);
    Code head = {0};
    add_head(&head, &script, path);
    fputs(text_string(&head.text), out);
    definitions_write(&script.definitions, out);
    write_main(&script, out);
    *skipped = script.skipped;
    code_free(&head);
    script_free(&script);
    return !plan->failed;
}
