#include <inttypes.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/replaying.h"
#include "cli/saved_copies.h"
#include "replay/actions/check_plan.h"
#include "replay/export/program.h"
#include "replay/plan/recipe_data.h"
#include "replay/pytorch/script_text.h"
#include "report/calls/dot.h"
#include "report/calls/trace.h"
#include "report/page/ticket.h"
#include "report/summary/summary_report.h"

typedef enum {
    FORMAT_HTML,
    FORMAT_DOT,
    FORMAT_TRACE,
    FORMAT_CSV,
    FORMAT_C,
    FORMAT_PYTORCH,
    FORMAT_COUNT
} Format;

static const char *const format_names[FORMAT_COUNT] = {"html", "dot", "trace",
                                                       "csv",  "c",   "pytorch"};

typedef struct {
    Format format;
    Job job;
    Summary summary;
    JobVisitor summarise;
    Ticket *ticket; // for a page, which makes a summary of its own
    CallGraph graph;
    Trace trace;
} Export;

static bool add_call(void *context, const Call *call) {
    Export *export = context;
    if (export->format == FORMAT_DOT) {
        call_graph_add(&export->graph, call, &export->job.catalog);
    } else if (export->format == FORMAT_TRACE) {
        trace_add(&export->trace, call);
    }
    return export->summarise.on_call(&export->summary, call) && !ferror(export->trace.out);
}

static void observe_call(void *context, const Call *call) {
    Export *export = context;
    export->summarise.on_any_call(&export->summary, call);
}

static void observe_text(void *context, const char *file, uint64_t line, Slice text) {
    Export *export = context;
    export->summarise.on_text(&export->summary, file, line, text);
}

static void write_result(FILE *out, Export *export) {
    if (export->format == FORMAT_HTML) {
        ticket_write(out, export->ticket, NULL, 0, false);
    } else if (export->format == FORMAT_DOT) {
        dot_write(out, &export->graph, &export->summary);
    } else if (export->format == FORMAT_TRACE) {
        trace_finish(&export->trace);
    } else {
        summary_write_csv(out, &export->summary);
    }
    complain_of_damage(&export->job);
}

static bool export_to(Export *export, const Arguments *arguments, Error *error) {
    Output output;
    if (!output_open(&output, arguments->output_path, error)) {
        return false;
    }
    export->job.on_progress = progress_on_terminal();
    export->trace = (Trace){.out = output.file, .job = &export->job};
    export->summarise = summary_begin(&export->summary, &export->job);
    JobVisitor visitor = {export, add_call, .on_any_call = observe_call, .on_text = observe_text};
    if (export->format == FORMAT_HTML) {
        export->ticket = ticket_new(&export->job, NULL, text_string(&arguments->origin));
        visitor = ticket_visitor(export->ticket);
    }
    if (!job_read(&export->job, arguments->logs.items, arguments->logs.count, arguments->selection,
                  visitor, error) ||
        !selection_check_not_empty(arguments->selection, error)) {
        output_discard(&output);
        return false;
    }
    if (export->ticket == NULL) {
        summary_finish(&export->summary);
    }
    write_result(output.file, export);
    return output_keep(&output, &export->job, error);
}

typedef struct {
    Plan plan;
    ReplayOptions *options;
    bool has_content; // a call that a program makes even without --all
} Planning;

static bool chooses_data(const ReplayOptions *options) {
    return options->data != DATA_MILD || options->values.distribution != VALUES_DEFAULT;
}

// The first line of a reduced log may name the stress data that it fails on. Stress data is of no
// use without the checks, so it switches them on.
static bool plan_call(void *context, const Call *call) {
    Planning *planning = context;
    ReplayOptions *options = planning->options;
    if (planning->plan.recipes.all.count == 0 && !chooses_data(options)) {
        data_set_find(planning->plan.job->environment.failing_data, &options->data);
    }
    options->check |= options->data != DATA_MILD;
    planning->plan.recipes.on_recipe = check_plan_hook(options);
    planning->plan.saved.use = options_saved_use(options);
    planning->has_content |=
        call_computes(call) || call_failed(call) || call->place.function->class == CALL_SEARCH;
    return plan_add_call(&planning->plan, call);
}

static void observe_for_plan(void *context, const Call *call) {
    plan_observe_call(&((Planning *)context)->plan, call);
}

// A program that goes to a pipe has no folder to put the values in.
static bool copy_saved_values(const Plan *plan, const SavedFileList *files, const char *path,
                              Error *error) {
    bool has_folder = path != NULL && output_is_a_file(path);
    SavedCopies copies = {plan->job, .beside = path};
    bool copied = !has_folder || saved_copies_update(&copies, files, error);
    for (size_t i = 0; copied && i < files->count; i++) {
        complain("the program reads the sender's values from %s, %s", files->items[i]->name,
                 has_folder ? "which is now beside it" : "so copy that file beside it");
    }
    saved_copies_free(&copies);
    return copied;
}

static bool export_program(Job *job, const Arguments *arguments, Error *error) {
    ExportOptions options = {arguments->replay, arguments->all};
    Planning planning = {{.job = job, .pages_recipes = true, .has_no_size_limit = true},
                         .options = &options.replay};
    Plan *plan = &planning.plan;
    Output output;
    uint64_t skipped = 0;
    job->on_progress = progress_on_terminal();
    bool written = job_read(
        job, arguments->logs.items, arguments->logs.count, arguments->selection,
        (JobVisitor){&planning, plan_call, .assembly_in_any_order = true, observe_for_plan}, error);
    plan_finish(plan);
    written =
        written && selection_check_not_empty(arguments->selection, error) &&
        (planning.has_content || arguments->all || selection_is_everything(arguments->selection) ||
         FAIL(error, "no selected call computes or fails, so the program would do nothing; --all "
                     "exports the set-up calls too")) &&
        replay_find_limit_start(arguments, plan, &options.replay.limit_from, error) &&
        (plan->failed ||
         copy_saved_values(plan, &plan->saved.with_data, arguments->output_path, error)) &&
        output_open(&output, arguments->output_path, error);
    if (written && !program_write(output.file, plan, &options, arguments->output_path, &skipped)) {
        *error = plan->error;
        output_discard(&output);
        written = false;
    }
    written = written && output_keep(&output, job, error);
    if (written && skipped > 0) {
        complain("the program cannot make %s call%s, and says why for each",
                 figure_count(skipped).text, plural(skipped));
    }
    if (written) {
        complain_of_damage(job);
    }
    plan_free(plan);
    return written;
}

typedef struct {
    Planning planning;
    PythonScript script;
} Scripting;

static bool add_to_script(void *context, const Call *call) {
    Scripting *scripting = context;
    if (!plan_call(&scripting->planning, call)) {
        return false;
    }
    python_script_add_call(&scripting->script, call);
    return true;
}

static void observe_for_script(void *context, const Call *call) {
    Scripting *scripting = context;
    observe_for_plan(&scripting->planning, call);
    python_script_observe_call(&scripting->script, call);
}

static void complain_of_left_out(const PythonScript *script) {
    enum { MOST_NAMED = 20 };
    for (size_t i = 0; i < script->left_out.count && i < MOST_NAMED; i++) {
        const TorchCall *call = script->left_out.items[i];
        complain("call %" PRIu64 " (%s) is left out, because %s", call->step.place.number,
                 call->step.place.function->name, call->translation.refusal);
    }
    if (script->left_out.count > MOST_NAMED) {
        size_t more = script->left_out.count - MOST_NAMED;
        complain("the same goes for %s more call%s", figure_count(more).text, plural(more));
    }
}

static void explain_script(const PythonScript *script) {
    DataSet data = script->options->data;
    bool uses_data = data == DATA_MILD;
    for (size_t i = 0; i < script->calls.count; i++) {
        const Step *step = &script->calls.items[i]->step;
        uses_data = uses_data || recipe_suits(step->recipe, data);
        if (step->recipe->saved != NULL && step->recipe->saved->missing != NULL) {
            complain("call %" PRIu64 ": %s", step->place.number, step->recipe->saved->missing);
        }
    }
    if (!uses_data) {
        complain("%s suits none of the script's calls, so they get the default data",
                 data_set_name(data));
    }
    if (script->healthy_left_out > 0) {
        complain("the script has only the calls that failed; --all adds the other operations");
    }
    if (!script->has_failure && script->saved_files.count == 0 && !chooses_data(script->options)) {
        complain("no selected call failed in the log, so the script makes each operation on mild "
                 "data. If a failure depends on the data, `replay --stress` may find a set for "
                 "--fill");
    }
}

static bool export_script(Job *job, const Arguments *arguments, Error *error) {
    ReplayOptions options = arguments->replay;
    Scripting scripting = {.planning = {{.job = job, .unique = true}, .options = &options}};
    Plan *plan = &scripting.planning.plan;
    PythonScript *script = &scripting.script;
    *script = (PythonScript){plan, &options, .all_calls = arguments->all};
    Output output;
    job->on_progress = progress_on_terminal();
    bool written =
        job_read(job, arguments->logs.items, arguments->logs.count, arguments->selection,
                 (JobVisitor){&scripting, add_to_script, .on_any_call = observe_for_script},
                 error) &&
        selection_check_not_empty(arguments->selection, error) &&
        python_script_finish(script, error) &&
        copy_saved_values(plan, &script->saved_files, arguments->output_path, error) &&
        output_open(&output, arguments->output_path, error);
    if (written) {
        python_script_write(output.file, script);
        written = output_keep(&output, job, error);
    }
    complain_of_left_out(script);
    if (written) {
        explain_script(script);
        complain_of_damage(job);
    }
    python_script_free(script);
    plan_free(plan);
    return written;
}

static ExitCode run(const Arguments *arguments) {
    Format format = 0;
    while (format < FORMAT_COUNT &&
           (arguments->format == NULL || strcmp(arguments->format, format_names[format]) != 0)) {
        format++;
    }
    if (format == FORMAT_COUNT) {
        complain("export needs --to c, pytorch, html, dot, trace or csv");
        return EXIT_BAD_INPUT;
    }
    const ReplayOptions *replay = &arguments->replay;
    if (format != FORMAT_C && (replay->strict || replay->limits_memory)) {
        complain("--strict and --free-memory are for --to c");
        return EXIT_BAD_INPUT;
    }
    if (format != FORMAT_C && format != FORMAT_PYTORCH &&
        (arguments->all || replay->check || chooses_data(replay) || replay->values.scale != 1 ||
         replay->values.seed != 0)) {
        complain("--all, --check, --fill, --scale and --seed are for --to c and --to pytorch");
        return EXIT_BAD_INPUT;
    }
    if (arguments->seeks_threshold) {
        complain("export takes a size for --free-memory; replay --free-memory search finds one");
        return EXIT_BAD_INPUT;
    }
    Export *export = memory_zeroed(1, sizeof(Export));
    export->format = format;
    Error error;
    bool written = format == FORMAT_C         ? export_program(&export->job, arguments, &error)
                   : format == FORMAT_PYTORCH ? export_script(&export->job, arguments, &error)
                                              : export_to(export, arguments, &error);
    if (!written) {
        complain("%s", error.message);
    }
    trace_free(&export->trace);
    call_graph_free(&export->graph);
    ticket_free(export->ticket);
    summary_free(&export->summary);
    job_free(&export->job);
    free(export);
    return written ? EXIT_DONE : EXIT_BAD_INPUT;
}

const Command command_export = {
    .name = "export",
    .bit = FOR_EXPORT,
    .purpose = "Write a C program, a PyTorch script, a page for a ticket, a call graph, a trace or "
               "a table",
    .examples = "  cudnnlog export --to c -o repro.c small.log\n"
                "  cudnnlog export --to c --check -o repro.c small.log\n"
                "  cudnnlog export --to pytorch -o repro.py works.log\n"
                "  cudnnlog export --to html -o report.html cudnn.log\n"
                "  cudnnlog export --to dot --last 20 cudnn.log | dot -Tsvg > calls.svg\n",
    .run = run,
};
