#include "analysis/findings/findings.h"

#include "analysis/findings/recorded_rules.h"
#include "analysis/findings/rules.h"

// Later failures mostly follow from the first.
enum { MOST_SUBJECTS = 16 };

static void describe_call(Subject *subject, Catalog *catalog) {
    const Call *call = subject->call;
    if (call == NULL || !call_has_arguments(call)) {
        return;
    }
    const Computation *computation = catalog_computation(catalog, call);
    subject->arguments = computation->values.arguments;
    subject->graph = computation->values.graph;
    subject->convolution = computation->convolution;
    subject->choice = call_computes(call) ? &computation->operation.choice : NULL;
    subject->operation = call_computes(call) ? &computation->operation : NULL;
    subject->attention =
        computation->values.attention != NULL ? &computation->values.attention->settings : NULL;
    subject->buffers = computation->buffers;
    subject->addresses = &catalog->addresses;
}

static bool try_check(Check *check, Inquiry inquiry, Finding *finding) {
    *finding =
        (Finding){.place = inquiry.subject != NULL ? inquiry.subject->place : (CallPlace){0}};
    inquiry.finding = finding;
    if (check != NULL && check(&inquiry)) {
        return true;
    }
    text_free(&finding->message);
    return false;
}

// A suspected cause is left out if another rule has shown the cause of the same failure.
static void examine(Inquiry inquiry, Subject subject, Finding found[]) {
    describe_call(&subject, &inquiry.observations->job->catalog);
    inquiry.subject = &subject;
    Finding *own = ARENA_NEW(inquiry.arena, Finding, rule_count);
    bool explained = false;
    for (size_t i = 0; i < rule_count; i++) {
        if (try_check(rules[i].of_subject, inquiry, &own[i])) {
            // An error on the console may not be that of the call before it.
            own[i].shown &=
                subject.failure != NULL && !(subject.failure->from_console && subject.call != NULL);
            explained |= own[i].shown;
        }
    }
    for (size_t i = 0; i < rule_count; i++) {
        if (found[i].message.size == 0 && (own[i].shown || own[i].explains_fault || !explained)) {
            found[i] = own[i];
        } else {
            text_free(&own[i].message);
        }
    }
}

static void examine_subjects(Inquiry inquiry, Finding found[]) {
    const Observations *observations = inquiry.observations;
    const FailureList *failures = &observations->job->failures.failures;
    for (size_t i = 0; i < failures->count && i < MOST_SUBJECTS; i++) {
        const Failure *failure = &failures->items[i];
        Slice status = slice_of(failure->kind == FAILURE_STATUS ? failure->status : "");
        bool is_bystander = failure->kind == FAILURE_FAULT && !failure->from_console &&
                            !may_have_been_running(failure->progress);
        examine(inquiry,
                (Subject){
                    failure->place, failure, slice_without_prefix(status, "CUDNN_STATUS_").data,
                    is_bystander ? NULL : failure->call,
                    .precedent = observations_precedent(observations, &failure->place),
                    .fault = cuda_fault_of(failure),
                    .may_have_faulted = may_have_been_running(failure->progress) ||
                                        (failure->kind == FAILURE_FAULT && failure->from_console)},
                found);
    }
    for (size_t i = 0; !observations->job->environment.records_status && i < LAST_CALLS_KEPT &&
                       i < observations->last_call_count;
         i++) {
        const Call *call = &observations->last_calls[i];
        examine(inquiry, (Subject){call->place, .status = "", .call = call}, found);
    }
    const Call *setter = &observations->last_setter;
    if (!observations->job->environment.records_status && has_place(&setter->place)) {
        examine(inquiry, (Subject){setter->place, .status = "", .call = setter}, found);
    }
}

// cuDNN's loader ends the process, so no status is ever logged, and nothing computes after it.
static bool ends_in_the_loader(const Observations *observations) {
    const Clue *clue = &observations->console.clues[CLUE_LOADER];

    for (size_t i = 0; i < observations->processes.count; i++) {
        const CallPlace *last = &observations->processes.items[i]->last_computed.place;
        if (has_place(last) && last->thread->process->file == clue->file &&
            last->line > clue->line) {
            return false;
        }
    }
    return clue->file != NULL;
}

// A console line after the failure may be a result of that failure, or may be about a separate
// fault.
static void add_clue(Inquiry inquiry, const Rule *rule, Finding *finding) {
    const Clue *clue = &inquiry.observations->console.clues[rule->clue];
    const FailureList *failures = &inquiry.observations->job->failures.failures;
    const CallPlace *first = failures->count > 0 ? &failures->items[0].place : NULL;
    bool precedes =
        first != NULL && first->thread->process->file == clue->file && clue->line < first->line;
    bool is_the_error = first != NULL && first->number == 0 && first->line == clue->line &&
                        first->thread->process->file == clue->file;
    inquiry.finding = finding;
    if (finding->message.size == 0) {
        *finding = (Finding){.place = first != NULL ? *first : (CallPlace){0}};
        say(&inquiry, "%s", rule->clue_message);
        finding->unless_explained =
            rule->is_about_fault ? "The kernel is usually not cuDNN's." : NULL;
    }
    // An allocator may report that memory is short and then recover.
    finding->shown |= (rule->clue == CLUE_LOADER && ends_in_the_loader(inquiry.observations)) ||
                      (precedes && rule->clue == CLUE_FAULT) ||
                      (is_the_error && rule->clue != CLUE_NO_ENGINE);
    cite(&inquiry, clue->file, clue->line, clue->text);
}

// That no engine worked is then no cause.
static bool engines_ran_and_failed(const Observations *observations) {
    const FailureList *failures = &observations->job->failures.failures;
    return failures->count > 0 &&
           slice_starts_with(slice_of(failures->items[0].status), "CUDNN_STATUS_EXECUTION_FAILED");
}

static void apply_rules(Inquiry inquiry, Finding found[]) {
    const Observations *observations = inquiry.observations;
    bool engines_failed = engines_ran_and_failed(observations);
    examine_subjects(inquiry, found);
    bool has_cause = false;
    for (size_t i = 0; i < rule_count; i++) {
        const Rule *rule = &rules[i];
        Finding *finding = &found[i];
        if (finding->message.size == 0 && !(rule->is_last_resort && has_cause)) {
            try_check(rule->of_log, inquiry, finding);
        }
        if (rule->clue != NO_CLUE && observations->console.clues[rule->clue].file != NULL &&
            !(rule->clue == CLUE_FAULT && first_fault_is_in_cudnn(&inquiry))) {
            add_clue(inquiry, rule, finding);
        }
        has_cause |= finding->message.size > 0 && finding->severity == SEVERITY_ERROR &&
                     !(rule->clue == CLUE_NO_ENGINE && engines_failed);
        bool failed = observations->job->failures.failures.count > 0 || finding->explains_nan;
        Severity gravest =
            rule->severity == SEVERITY_ERROR && !failed ? SEVERITY_WARNING : rule->severity;
        finding->severity = finding->severity > gravest ? finding->severity : gravest;
        finding->rule = rule->name;
        finding->advice = finding->advice != NULL
                              ? finding->advice
                              : advice_for(&rule->advice, &observations->sender);
    }
}

static bool can_cause(const Finding *cause, const Rule *rule, const Finding *effect) {
    if (cause == effect || cause->message.size == 0 || cause->severity != effect->severity ||
        (has_place(&cause->place) && has_place(&effect->place) && cause->place.number != 0 &&
         cause->place.thread->process != effect->place.thread->process)) {
        return false;
    }
    return rule->is_about_fault ? cause->explains_fault
                                : rule->may_follow != NULL && (cause->shown || !effect->shown) &&
                                      slice_is_any(slice_of(cause->rule), rule->may_follow);
}

// Lists a finding after its cause, and takes it out of `found`.
static void list_with_cause(Findings *findings, Finding found[], const Finding *causes[],
                            size_t index) {
    Finding finding = found[index];
    if (finding.message.size == 0) {
        return;
    }
    found[index].message = (Text){0};
    const Finding *cause = causes[index];
    if (cause != NULL) {
        list_with_cause(findings, found, causes, (size_t)(cause - found));
        finding.follows_from = cause->rule;
        finding.is_effect = cause->shown;
    } else if (finding.unless_explained != NULL) {
        text_printf(&finding.message, " %s", finding.unless_explained);
    }
    VECTOR_PUSH(&findings->list, finding);
}

static void rank(Findings *findings, Finding found[]) {
    const Finding **causes = ARENA_NEW(&findings->arena, const Finding *, rule_count);
    for (size_t i = 0; i < rule_count; i++) {
        for (size_t k = 0; k < rule_count; k++) {
            if (can_cause(&found[k], &rules[i], &found[i]) &&
                (causes[i] == NULL || found[k].shown > causes[i]->shown)) {
                causes[i] = &found[k];
            }
        }
    }
    for (size_t place = 0; place < 2 * (SEVERITY_NOTE + 1); place++) {
        for (size_t i = 0; i < rule_count; i++) {
            if (2 * found[i].severity + !found[i].shown == place) {
                list_with_cause(findings, found, causes, i);
            }
        }
    }
}

Findings findings_of(const Summary *summary) {
    Findings findings = {0};
    Finding *found = ARENA_NEW(&findings.arena, Finding, rule_count);
    apply_rules((Inquiry){summary, &summary->observations, .arena = &findings.arena}, found);
    rank(&findings, found);
    return findings;
}

void findings_free(Findings *findings) {
    for (size_t i = 0; i < findings->list.count; i++) {
        text_free(&findings->list.items[i].message);
    }
    VECTOR_FREE(&findings->list);
    arena_free(&findings->arena);
}

const char *severity_name(Severity severity) {
    return severity == SEVERITY_ERROR ? "error" : severity == SEVERITY_WARNING ? "warning" : "note";
}
