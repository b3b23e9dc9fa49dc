#include "cli/command.h"
#include "cli/output.h"
#include "report/dot.h"
#include "report/summary_report.h"
#include "report/trace.h"

typedef enum { FORMAT_HTML, FORMAT_DOT, FORMAT_TRACE, FORMAT_CSV, FORMAT_COUNT } Format;

static const char *const format_names[FORMAT_COUNT] = {"html", "dot", "trace", "csv"};

typedef struct {
    Format format;
    Job job;
    Summary summary;
    JobVisitor summarise;
    Timeline timeline;
    Surroundings surroundings;
    CallGraph graph;
    Trace trace;
} Export;

static bool add_call(void *context, const Call *call) {
    Export *export = context;
    if (export->format == FORMAT_HTML) {
        timeline_add(&export->timeline, call);
        surroundings_add(&export->surroundings, call, &export->job.catalog);
    } else if (export->format == FORMAT_DOT) {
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
        summary_write_html(out, &export->summary, &export->timeline, &export->surroundings);
    } else if (export->format == FORMAT_DOT) {
        dot_write(out, &export->graph, &export->summary);
    } else if (export->format == FORMAT_TRACE) {
        trace_finish(&export->trace);
    } else {
        summary_write_csv(out, &export->summary);
    }
    complain_of_damage(&export->job);
    if (export->summary.usage.unlisted.count > 0) {
        complain("the operations of %s computing calls lie past the limit on distinct ones, and "
                 "are left out",
                 figure_count(export->summary.usage.unlisted.count).text);
    }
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
    if (!job_read(&export->job, arguments->logs.items, arguments->logs.count, arguments->selection,
                  visitor, error)) {
        output_discard(&output);
        return false;
    }
    summary_finish(&export->summary);
    write_result(output.file, export);
    return output_keep(&output, &export->job, error);
}

static ExitCode run(const Arguments *arguments) {
    Format format = 0;
    while (format < FORMAT_COUNT &&
           (arguments->format == NULL || strcmp(arguments->format, format_names[format]) != 0)) {
        format++;
    }
    if (format == FORMAT_COUNT) {
        complain("export needs --to html, dot, trace or csv");
        return EXIT_BAD_INPUT;
    }
    Export *export = memory_zeroed(1, sizeof(Export));
    export->format = format;
    Error error;
    bool written = export_to(export, arguments, &error);
    if (!written) {
        complain("%s", error.message);
    }
    trace_free(&export->trace);
    call_graph_free(&export->graph);
    surroundings_free(&export->surroundings);
    summary_free(&export->summary);
    job_free(&export->job);
    free(export);
    return written ? EXIT_DONE : EXIT_BAD_INPUT;
}

const Command command_export = {
    .name = "export",
    .bit = FOR_EXPORT,
    .purpose = "Write a page for a ticket, a call graph, a trace or a table",
    .examples = "  cudnnlog export --to html -o report.html cudnn.log\n"
                "  cudnnlog export --to dot --last 20 cudnn.log | dot -Tsvg > calls.svg\n",
    .run = run,
};
