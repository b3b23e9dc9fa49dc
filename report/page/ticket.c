#include "report/page/ticket.h"

#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "model/calls/call_text.h"
#include "report/page/call_details.h"
#include "report/page/kept_calls.h"
#include "report/page/replay_tables.h"
#include "report/replay/replay_report.h"
#include "report/summary/frontend_report.h"
#include "report/summary/rank_report.h"
#include "report/summary/summary_report.h"

enum { MOST_DETAILED_CALLS = 4 };

struct Ticket {
    Job *job;
    const char *origin;
    JobVisitor plan, summarise;
    Summary summary;
    Timeline timeline;
    FailureContext failure_context;
    KeptCalls kept;
};

Ticket *ticket_new(Job *job, const JobVisitor *plan, const char *origin) {
    Ticket *ticket = memory_zeroed(1, sizeof *ticket);
    ticket->job = job;
    ticket->origin = origin;
    ticket->plan = plan != NULL ? *plan : (JobVisitor){0};
    ticket->summarise = summary_begin(&ticket->summary, job);
    return ticket;
}

static bool add_call(void *context, const Call *call) {
    Ticket *ticket = context;
    Catalog *catalog = &ticket->job->catalog;
    timeline_add(&ticket->timeline, call);
    failure_context_add(&ticket->failure_context, call, catalog);
    kept_calls_add(&ticket->kept, call, &ticket->summary.observations);
    return ticket->summarise.on_call(&ticket->summary, call) &&
           (ticket->plan.on_call == NULL || ticket->plan.on_call(ticket->plan.context, call));
}

static void observe_call(void *context, const Call *call) {
    Ticket *ticket = context;
    ticket->summarise.on_any_call(&ticket->summary, call);
    if (ticket->plan.on_any_call != NULL) {
        ticket->plan.on_any_call(ticket->plan.context, call);
    }
}

static void observe_text(void *context, const char *file, uint64_t line, Slice text) {
    Ticket *ticket = context;
    ticket->summarise.on_text(&ticket->summary, file, line, text);
}

// An error message that describes no call has a summary, but it cannot be replayed.
static bool uses_text(void *context, const char *file) {
    Ticket *ticket = context;
    return ticket->summarise.uses_text(&ticket->summary, file) &&
           (file != NULL || ticket->plan.on_call == NULL);
}

JobVisitor ticket_visitor(Ticket *ticket) {
    return (JobVisitor){ticket,
                        add_call,
                        .on_any_call = observe_call,
                        .on_text = observe_text,
                        .uses_text = uses_text,
                        .keeps_raw = true};
}

typedef struct {
    const Ticket *ticket;
    Page *page;
    const Call *shown[MOST_DETAILED_CALLS];
    size_t count;
} Details;

// The first call is open, and the others are folded. False if the call was not kept.
static bool show_call(Details *details, const CallPlace *place, const char *title) {
    const Call *call =
        kept_calls_find(&details->ticket->kept, &details->ticket->summary.observations, place);
    bool is_new = call != NULL && details->count < MOST_DETAILED_CALLS;
    for (size_t i = 0; i < details->count; i++) {
        is_new &= details->shown[i] != call;
    }
    if (is_new) {
        call_details_write(details->page, call, title, details->count == 0);
        details->shown[details->count++] = call;
    }
    return call != NULL;
}

static void show_first_failure_here(Details *details, const Results *replay) {
    for (size_t i = 0; i < replay->results.count; i++) {
        const Result *result = &replay->results.items[i];
        if (result->outcome == OUTCOME_FAILED || result->outcome == OUTCOME_REPRODUCED) {
            if (!show_call(details, &result->place, "The call that fails in the replay")) {
                html_element(details->page->html, "p",
                             "For the details of the call that fails in the replay, write the "
                             "page with --calls %" PRIu64 ".",
                             result->place.number);
            }
            return;
        }
    }
}

static void show_failure(Details *details, const Failure *failure, bool is_first) {
    bool is_shown = failure->certain && failure->kind != FAILURE_FAULT;
    show_call(details, &failure->place,
              !is_shown  ? "A suspected call"
              : is_first ? "The failing call"
                         : "A later failing call");
}

static void show_findings(Details *details) {
    Findings findings = findings_of(&details->ticket->summary);
    for (size_t i = 0; i < findings.list.count; i++) {
        const Finding *finding = &findings.list.items[i];
        if (finding->severity != SEVERITY_NOTE) {
            show_call(details, &finding->place,
                      arena_printf(&findings.arena, "The call that [%s] names", finding->rule));
        }
    }
    findings_free(&findings);
}

static void write_calls(Page *page, const Ticket *ticket, const Results *replays, size_t count) {
    const FailureList *failures = &ticket->job->failures.failures;
    const NanEvent *nan = &ticket->summary.observations.nans.first;
    Details details = {.ticket = ticket, .page = page};
    if (failures->count > 0) {
        show_failure(&details, &failures->items[0], true);
    }
    show_call(&details, &nan->place, "The first call that wrote NaN");
    for (size_t i = 0; i < count; i++) {
        show_first_failure_here(&details, &replays[i]);
    }
    show_findings(&details);
    for (size_t i = 1; i < failures->count && details.count < MOST_DETAILED_CALLS; i++) {
        show_failure(&details, &failures->items[i], false);
    }
    if (details.count == 0 && ticket->kept.last_computing.place.thread != NULL) {
        call_details_write(page, &ticket->kept.last_computing, "The last computing call", false);
    }
}

static void write_replays(Page *page, const Results *replays, size_t count, bool all) {
    if (count > 1) {
        replay_tables_write_libraries(page->html, replays, count);
    }
    for (size_t i = 0; i < count; i++) {
        const Results *replay = &replays[i];
        html_element(page->html, "h2", "%s%s", count > 1 ? "The replay with cuDNN " : "The replay",
                     count > 1 ? figure_version(replay->machine.version).text : "");
        replay_write_page(page, replay, all);
        replay_tables_write(page, replay);
    }
}

static void begin(Html *html, const Job *job, const Results *replays, size_t count) {
    hidden_paths_add_job(&html->paths, job);
    for (size_t i = 0; i < count; i++) {
        hidden_paths_add_file(&html->paths, replays[i].machine.library);
    }
    Text title = {0};
    text_printf(&title, "cuDNN %s: %s%s", count > 0 ? "replay" : "log", job->files.items[0],
                job->files.count > 1 ? " and others" : "");
    html_begin(html, text_string(&title));
    text_free(&title);
}

void ticket_write(FILE *out, Ticket *ticket, const Results *replays, size_t replay_count,
                  bool all) {
    Html html = {.out = out, .origin = ticket->origin};
    begin(&html, ticket->job, replays, replay_count);
    Page page = page_open_html(&html, ticket->job);
    // Finishing the summary adds the console's failures to the job, and no replay has seen those.
    write_replays(&page, replays, replay_count, all);
    summary_finish(&ticket->summary);
    if (replay_count > 0) {
        html_element(&html, "h2", "What the log shows");
    }
    summary_write_opening(&page, &ticket->summary, all);
    frontend_write_text(&page, &ticket->summary, all);
    ranks_write_table(&page, &ticket->summary.ranks, true);
    write_calls(&page, ticket, replays, replay_count);
    summary_write_html_tables(&html, &ticket->summary, &ticket->timeline, &ticket->failure_context);
    page_close(&page);
    html_end(&html);
}

void ticket_free(Ticket *ticket) {
    if (ticket != NULL) {
        kept_calls_free(&ticket->kept);
        failure_context_free(&ticket->failure_context);
        summary_free(&ticket->summary);
        free(ticket);
    }
}
