#include "report/summary/time_report.h"

#include <inttypes.h>

void time_write_text(Page *page, const Summary *summary) {
    const double shortest = 1e-3;
    const TimeSpent *spent = &summary->time_spent;
    Text text = {0};
    if (spent->planning >= shortest && spent->plans == 0) {
        text_printf(&text, "%s trying to build a plan", figure_duration(spent->planning).text);
    } else if (spent->planning >= shortest) {
        text_printf(&text, "%s building %s plan%s", figure_duration(spent->planning).text,
                    figure_count(spent->plans).text, plural(spent->plans));
    }
    if (spent->autotuning >= shortest) {
        text_separate(&text, " and ");
        text_printf(&text, "%s autotuning", figure_duration(spent->autotuning).text);
    }
    if (text.size > 0) {
        text_printf(&text, ", out of %s.", figure_duration(spent->span).text);
    }
    if (spent->step > 0) {
        text_separate(&text, " ");
        text_printf(&text, "%s %s (%s).",
                    spent->trains ? "A training step takes" : "The first layer runs again every",
                    figure_duration(spent->step).text,
                    spent->steps == 1           ? "seen once"
                    : spent->steps > STEPS_KEPT ? "the median of the latest"
                                                : "the median");
    }
    if (text.size > 0 && summary->job->environment.processes.count > 1) {
        text_printf(&text, " That is process %" PRIu64 ", which spent longest on plans and trials.",
                    spent->process->id);
    }
    if (text.size > 0) {
        page_line(page, TONE_PLAIN, "HOST TIME", "%s%s", text_string(&text),
                  spent->step > 0 || spent->autotuning >= shortest
                      ? " Logging itself slows the host."
                      : "");
    }
    text_free(&text);
}

void json_add_host_time(cJSON *document, const TimeSpent *spent) {
    if (spent->process == NULL) {
        cJSON_AddNullToObject(document, "host_time");
        return;
    }
    cJSON *object = json_add_object(document, "host_time");
    json_add_count(object, "process", spent->process->id);
    cJSON_AddNumberToObject(object, "seconds", spent->span);
    json_add_count(object, "plans", spent->plans);
    cJSON_AddNumberToObject(object, "planning_seconds", spent->planning);
    cJSON_AddNumberToObject(object, "autotuning_seconds", spent->autotuning);
    json_add_count(object, "steps", spent->steps);
    cJSON_AddItemToObject(object, "step_seconds",
                          spent->steps > 0 ? cJSON_CreateNumber(spent->step) : cJSON_CreateNull());
    cJSON_AddBoolToObject(object, "training", spent->trains);
}
