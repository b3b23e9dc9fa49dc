#include "analysis/findings/findings.h"
#include "analysis/findings/log_request.h"
#include "report/formats/json.h"
#include "report/summary/frontend_report.h"
#include "report/summary/rank_report.h"
#include "report/summary/recording_report.h"
#include "report/summary/size_group_report.h"
#include "report/summary/summary_report.h"
#include "report/summary/time_report.h"
#include "report/summary/values_report.h"

static void add_environment(cJSON *document, const Environment *environment) {
    json_add_logged_machine(document, environment);
    json_add_count(document, "processes", environment->processes.count);
    json_add_count(document, "threads", environment->threads.count);
    bool timed = environment->first_time[0] != '\0';
    json_add_text(document, "first_time", timed ? environment->first_time : NULL);
    json_add_text(document, "last_time", timed ? environment->last_time : NULL);
    cJSON_AddBoolToObject(document, "records_status", environment->records_status);
}

static void add_recorded_failure(cJSON *object, const Failure *failure) {
    static const char *const kinds[] = {[FAILURE_STATUS] = "status",
                                        [FAILURE_FAULT] = "fault",
                                        [FAILURE_NO_RETURN] = "never_returned"};
    bool has_fault = failure->progress != PROGRESS_NO_FAULT;
    json_add_text(object, "kind", kinds[failure->kind]);
    json_add_text(object, "progress", has_fault ? fault_progress_name(failure->progress) : NULL);
    json_add_count_if(object, "waiting_calls", has_fault, failure->waiting_calls);
    json_add_count_if(object, "free_memory", failure->has_free_memory, failure->free_memory);
}

static const char *source_of(const Failure *failure) {
    return failure->from_console                ? "console"
           : failure->origin == ORIGIN_LOG      ? "log"
           : failure->origin == ORIGIN_FRONTEND ? "frontend"
                                                : "message";
}

static void add_whereabouts(cJSON *object, const Summary *summary, const Failure *failure) {
    Text prepared = {0};
    StepPosition position;
    if (summary_format_prepared(&prepared, summary, failure)) {
        json_add_preparation(object, text_string(&prepared), failure->place.number, true);
    } else if (steps_position(&summary->steps, &failure->place, &position)) {
        json_add_step_position(object, &position);
    }
    text_free(&prepared);
}

static void add_failures(cJSON *document, const Summary *summary) {
    const Failures *failures = &summary->job->failures;
    cJSON *list = json_add_array(document, "failures");
    for (size_t i = 0; i < failures->failures.count; i++) {
        const Failure *failure = &failures->failures.items[i];
        cJSON *object = json_add_object(list, NULL);
        json_add_place(object, &failure->place);
        json_add_text(object, "status", failure->status);
        json_add_text(object, "certainty", failure->certain ? "shown" : "suspected");
        json_add_text(object, "reason", failure->reason);
        add_whereabouts(object, summary, failure);
        add_recorded_failure(object, failure);
        json_add_text(object, "source", source_of(failure));
        cJSON_AddBoolToObject(object, "alternative",
                              failure->origin == ORIGIN_MESSAGE_WITHOUT_DIRECTION);
        cJSON *evidence = json_add_array(object, "evidence");
        for (size_t e = 0; e < failure->evidence_count; e++) {
            cJSON *entry = json_add_object(evidence, NULL);
            const char *file = failure->evidence[e].file;
            json_add_text(entry, "file",
                          file != NULL ? file : failure->place.thread->process->file);
            json_add_count(entry, "line", failure->evidence[e].line);
            json_add_text(entry, "message", failure->evidence[e].message);
        }
    }
    json_add_count(document, "failures_not_listed", failures->unkept);
    json_add_count(document, "probes", failures->probes);
}

static void add_findings(cJSON *document, const Summary *summary) {
    Findings findings = findings_of(summary);
    cJSON *list = json_add_array(document, "findings");
    for (size_t i = 0; i < findings.list.count; i++) {
        const Finding *finding = &findings.list.items[i];
        cJSON *object = json_add_object(list, NULL);
        json_add_text(object, "rule", finding->rule);
        json_add_text(object, "severity", severity_name(finding->severity));
        json_add_text(object, "certainty", finding->shown ? "shown" : "suspected");
        json_add_place(object, &finding->place);
        json_add_slice(object, "message", text_slice(&finding->message));
        json_add_text(object, "advice", finding->advice);
        json_add_text(object, "follows_from", finding->follows_from);
        cJSON *evidence = json_add_array(object, "evidence");
        for (size_t e = 0; e < finding->evidence_count; e++) {
            cJSON *entry = json_add_object(evidence, NULL);
            json_add_text(entry, "file", finding->evidence[e].file);
            json_add_count(entry, "line", finding->evidence[e].line);
            json_add_text(entry, "message", finding->evidence[e].message);
        }
    }
    findings_free(&findings);
}

static void add_operation(cJSON *array, const void *context, size_t index) {
    const Summary *summary = context;
    const OperationUse *use = usage_operation(&summary->usage, index);
    cJSON *object = json_add_operation(array, use->operation, &use->first, use->count);
    cJSON_AddBoolToObject(object, "trial", !use->used);
    json_add_frontend_tensors(object, summary->job, &use->operation->problem);
}

void summary_write_json(FILE *out, const Summary *summary) {
    cJSON *document = json_document();
    add_environment(document, &summary->job->environment);
    json_add_recordings(document, summary->job);
    json_add_functions(document, &summary->functions);
    add_failures(document, summary);
    cJSON *suspects = json_add_array(document, "suspects");
    for (size_t i = 0; i < summary->suspects.count; i++) {
        json_add_place(json_add_object(suspects, NULL), &summary->suspects.items[i]);
    }
    add_findings(document, summary);
    json_add_text(document, "framework",
                  framework_name(sender_framework(&summary->observations.sender)));
    json_add_host_time(document, &summary->time_spent);
    json_add_values(document, summary);
    Text request = {0};
    log_request_format(&request, summary);
    json_add_text(document, "request", request.size > 0 ? text_string(&request) : NULL);
    text_free(&request);
    json_add_damage(document, summary->job);
    json_add_count(document, "calls_not_in_operations", 0); // an earlier release had a limit
    SizeGroups groups = size_groups_of(&summary->usage);
    const JsonList lists[] = {
        {"ranks", summary->ranks.list.count, json_add_rank, &summary->ranks},
        {"operation_groups", groups.list.count, json_add_size_group, &groups},
        {"operations", summary->usage.operations.count, add_operation, summary},
    };
    json_write_with_lists(out, document, lists, COUNT_OF(lists));
    size_groups_free(&groups);
}
