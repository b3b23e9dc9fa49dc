#include "replay/export/program.h"

#include <inttypes.h>

#include "model/calls/call_text.h"
#include "replay/export/loops.h"
#include "replay/export/script.h"
#include "replay/export/support.h"

// A loop hides the numbers of its later rounds, so it has to save this many lines.
enum { FEWEST_SAVED_LINES = 200 };
// The call's block, and one for each of its buffers that may grow.
enum { CALL_BLOCKS = 4 };

typedef struct {
    Script *script;
    LoopFinder loops;
    PlanCursor cursor;
    Code code;
} MainWriter;

static CallPlace place_at(MainWriter *writer, size_t position) {
    writer->cursor.next = writer->script->offsets.items[position];
    plan_next(writer->script->plan, &writer->cursor);
    return writer->cursor.step.place;
}

static void write_statements(MainWriter *writer, size_t start, size_t end) {
    const Script *script = writer->script;
    Code *code = &writer->code;
    const LogProcess *process = NULL;
    while (start < end && !script->plan->failed) {
        CallPlace place = place_at(writer, start);
        if (place.thread->process != process &&
            script->plan->job->environment.processes.count > 1) {
            process = place.thread->process;
            code_comment(code, "Process %" PRIu64 " in %s", process->id, process->file);
        }
        Loop loop = loop_finder_at(&writer->loops, start, end);
        if (loop.length * (loop.rounds - 1) < FEWEST_SAVED_LINES) {
            const Statement *statement = script->statements.items[script->sequence.items[start++]];
            code_line(code, "%s(%" PRIu64 "%s); // call %" PRIu64 ", line %" PRIu64,
                      statement->function, place.number, statement->rest, place.number, place.line);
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

static void add_main(Script *script, Text *body) {
    MainWriter writer = {script,
                         .loops = loop_finder_new(script->sequence.items, script->sequence.count)};
    code_line(&writer.code, "int main(void) {");
    code_line(&writer.code, "start();");
    write_statements(&writer, 0, script->sequence.count);
    code_line(&writer.code, "return exit_status;");
    code_line(&writer.code, "}");
    text_append(body, text_slice(&writer.code.text));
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
    const Job *job = script->plan->job;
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

static void add_head(Code *code, const Script *script, const char *path) {
    static const char *const headers[] = {"cuda_runtime_api", "cudnn", "math",   "stdbool",
                                          "stdint",           "stdio", "stdlib", "string"};
    Slice stem = stem_of(path);
    text_printf(&code->text,
                "// cc %.*s.c -o %.*s -I/usr/local/cuda/include -L/usr/local/cuda/lib64 -lcudnn "
                "-lcudart\n//\n",
                SLICE_ARGS(stem), SLICE_ARGS(stem));
    add_origin(code, script);
    if (script->left_out > 0) {
        code_comment(code,
                     "Each function makes its own descriptors, so %s of the log's calls are left "
                     "out: they only set up or ask.",
                     figure_count(script->left_out).text);
    }
    code_comment(code, "It exits with 1 if a call fails, else with 2 if one could not be made. "
                       "Written by cudnnlog; start reading at main().");
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        code_line(code, "#include <%s.h>", headers[i]);
    }
    code_line(code, "\n#pragma GCC diagnostic ignored \"-Wdeprecated-declarations\"\n");
    code_line(code, "enum { HANDLES = %zu, STREAMS = %zu, SLOTS = %zu, BLOCKS = %d + SLOTS };\n",
              script->handles.count > 0 ? script->handles.count : 1,
              BUILT_IN_STREAMS + script->streams.count,
              script->slots.count > 0 ? script->slots.count : 1, CALL_BLOCKS);
}

bool program_write(FILE *out, Plan *plan, const ExportOptions *options, const char *path,
                   uint64_t *skipped) {
    Script script = {plan, .definitions.options = options};
    script_compose(&script);
    Text body = {0};
    text_append(&body, text_slice(&script.definitions.values.text));
    text_separate(&body, "\n");
    text_append(&body, text_slice(&script.definitions.plans.text));
    text_append(&body, text_slice(&script.routines));
    add_main(&script, &body);
    Code head = {0};
    add_head(&head, &script, path);
    support_add(&head.text, text_slice(&body));
    fputs(text_string(&head.text), out);
    fputs(text_string(&body), out);
    *skipped = script.skipped;
    code_free(&head);
    text_free(&body);
    script_free(&script);
    return !plan->failed;
}
