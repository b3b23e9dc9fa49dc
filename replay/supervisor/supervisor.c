#include "replay/supervisor/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "replay/protocol/own_log.h"

// Loading cuDNN from a cold disk is slow, and is not a call.
static const double SHORTEST_START_LIMIT = 300;

typedef struct {
    Results *results;
    const ReplayOptions *options;
    FILE *kernels;
    Error *error;
    Channel channel;
    uint8_t *workers_lost;
    PlanCursor cursor; // `next` is the first step without an outcome
    ReplayEnd end;
    bool done;

    // Of the present child.
    Text inbox;
    bool ready, gave_reason;
    double ready_at;

    // A fault among several steps, which are then made again one by one.
    bool has_batch_fault;
    Attempt batch_fault;
    uint64_t batch_fault_step;
} Supervisor;

static void settle_next(Supervisor *supervisor, const Attempt *attempt) {
    if (!plan_next(supervisor->results->plan, &supervisor->cursor)) {
        return;
    }
    const Step *step = &supervisor->cursor.step;
    Attempt intermittent;
    Attempt on_data;
    if (attempt->context_lost) {
        on_data = *attempt;
        memcpy(on_data.data, supervisor->channel.progress->data, sizeof on_data.data);
        attempt = &on_data;
        supervisor->has_batch_fault = false;
        supervisor->workers_lost[step->recipe->index]++;
        // The next child still sweeps the step, since another choice may well work.
        if (supervisor->options->sweep && step->recipe->operation != NULL) {
            supervisor->channel.progress->trial_number = TRIAL_BUILDING_AHEAD;
        }
    } else if (supervisor->has_batch_fault &&
               supervisor->cursor.offset == supervisor->batch_fault_step) {
        supervisor->has_batch_fault = false;
        intermittent = supervisor->batch_fault;
        snprintf(intermittent.detail, sizeof intermittent.detail,
                 "%.800s, at this call or one shortly before it; that did not happen again when "
                 "they were made one by one",
                 supervisor->batch_fault.detail);
        attempt = &intermittent;
    }
    results_add(supervisor->results, step, attempt);
}

static void settle_successes(Supervisor *supervisor, uint64_t until) {
    static const Attempt success = {.kind = ATTEMPT_SUCCEEDED};
    Plan *plan = supervisor->results->plan;
    while (supervisor->cursor.next < until && !plan->failed) {
        settle_next(supervisor, &success);
    }
}

static void add_remark(Supervisor *supervisor, Remarks *remarks, uint64_t offset,
                       const char *text) {
    PlanCursor cursor = {.next = offset};
    if (plan_next(supervisor->results->plan, &cursor)) {
        results_remark(supervisor->results, remarks, &cursor.step, text);
    }
    VECTOR_FREE(&cursor.addresses);
}

static void add_measurement(Supervisor *supervisor, MeasuredList *list, uint64_t offset,
                            const void *bytes) {
    PlanCursor cursor = {.next = offset};
    Measurement measurement;
    memcpy(&measurement, bytes, sizeof measurement);
    if (plan_next(supervisor->results->plan, &cursor)) {
        results_measure(supervisor->results, list, &cursor.step, &measurement);
    }
    VECTOR_FREE(&cursor.addresses);
}

static void add_check(Supervisor *supervisor, uint64_t offset, const void *bytes) {
    PlanCursor cursor = {.next = offset};
    CheckRecord record;
    memcpy(&record, bytes, sizeof record);
    if (plan_next(supervisor->results->plan, &cursor)) {
        results_add_check(supervisor->results, &cursor.step, &record);
    }
    VECTOR_FREE(&cursor.addresses);
}

// A choice that brings the child down is a row of its sweep, and no outcome of the logged call.
// If several plans were being built, the next child builds them one by one and finds that choice.
static void lose_trial(Supervisor *supervisor, const Attempt *attempt) {
    Progress *progress = supervisor->channel.progress;
    measurement_note_attempt(&progress->trial, attempt);
    if (progress->trial_number == TRIAL_BUILDING_AHEAD) {
        supervisor->channel.builds_plans_singly = true;
    } else {
        add_measurement(supervisor, &supervisor->results->trials, progress->step, &progress->trial);
    }
    settle_successes(supervisor, progress->step + 1);
}

static void retry_one_by_one(Supervisor *supervisor, const Attempt *attempt) {
    const Progress *progress = supervisor->channel.progress;
    settle_successes(supervisor, progress->confirmed);
    supervisor->channel.one_by_one_until = progress->step + 1;
    // Several slow calls can together outlast the limit for one.
    supervisor->has_batch_fault = attempt->kind != ATTEMPT_TIMEOUT;
    supervisor->batch_fault = *attempt;
    supervisor->batch_fault_step =
        attempt->kind == ATTEMPT_FAULT ? progress->last_launch : progress->step;
}

static void receive(Supervisor *supervisor, const MessageHeader *header, const char *payload) {
    Results *results = supervisor->results;
    Attempt attempt;
    switch ((MessageKind)header->kind) {
    case MESSAGE_READY:
        memcpy(&results->machine, payload, sizeof results->machine);
        supervisor->ready = true;
        supervisor->ready_at = clock_seconds();
        break;
    case MESSAGE_UNAVAILABLE:
    case MESSAGE_BROKEN:
        error_format(supervisor->error, "%s", payload);
        supervisor->end = header->kind == MESSAGE_BROKEN ? REPLAY_BROKEN : REPLAY_UNAVAILABLE;
        break;
    case MESSAGE_ATTEMPT:
        memcpy(&attempt, payload, sizeof attempt);
        supervisor->gave_reason = attempt.context_lost;
        if (attempt.context_lost && supervisor->channel.progress->trial_number != 0) {
            lose_trial(supervisor, &attempt);
            break;
        }
        settle_successes(supervisor, header->step);
        settle_next(supervisor, &attempt);
        break;
    case MESSAGE_TIMING:
        add_measurement(supervisor, &results->timings, header->step, payload);
        break;
    case MESSAGE_TRIAL:
        add_measurement(supervisor, &results->trials, header->step, payload);
        if (results->on_trial != NULL) {
            results->on_trial(results);
        }
        break;
    case MESSAGE_BATCH_FAULT:
        memcpy(&attempt, payload, sizeof attempt);
        retry_one_by_one(supervisor, &attempt);
        supervisor->gave_reason = true;
        break;
    case MESSAGE_ADAPTED:
        add_remark(supervisor, &results->adapted, header->step, payload);
        break;
    case MESSAGE_ASSUMED:
        add_remark(supervisor, &results->assumed, header->step, payload);
        break;
    case MESSAGE_NOT_COMPARED:
        add_remark(supervisor, &results->not_compared, header->step, payload);
        break;
    case MESSAGE_READS_PADDING:
        add_remark(supervisor, &results->reads_padding, header->step, payload);
        break;
    case MESSAGE_CHECKED:
        add_check(supervisor, header->step, payload);
        break;
    case MESSAGE_KERNEL:
        fprintf(supervisor->kernels, "%s\n", payload);
        break;
    case MESSAGE_DONE:
        settle_successes(supervisor, spool_size(&results->plan->steps));
        results->seconds += clock_seconds() - supervisor->ready_at;
        supervisor->done = true;
        break;
    }
}

// False at the end of the pipe.
static bool read_messages(Supervisor *supervisor, int pipe) {
    char bytes[64 * 1024];
    ssize_t got = read(pipe, bytes, sizeof bytes);
    if (got <= 0) {
        return got < 0 && errno == EINTR;
    }
    Text *inbox = &supervisor->inbox;
    text_append(inbox, (Slice){bytes, (size_t)got});
    Slice rest = text_slice(inbox);
    MessageHeader header;
    while (rest.size >= sizeof header) {
        memcpy(&header, rest.data, sizeof header);
        if (header.size > rest.size - sizeof header) {
            break;
        }
        receive(supervisor, &header, rest.data + sizeof header);
        rest = slice_skip(rest, sizeof header + header.size);
    }
    memmove(inbox->data, rest.data, rest.size);
    inbox->size = rest.size;
    return true;
}

// Returns true if the child made no progress within the limit.
static bool watch(Supervisor *supervisor, int pipe) {
    const double limit = supervisor->options->time_limit;
    const int interval_ms = limit < 1 ? 1 : 100;
    uint64_t ticks = supervisor->channel.progress->ticks;
    double since = clock_seconds();
    for (;;) {
        struct pollfd readable = {.fd = pipe, .events = POLLIN};
        bool has_input = poll(&readable, 1, interval_ms) > 0;
        if (has_input && !read_messages(supervisor, pipe)) {
            return false;
        }
        bool starting = !supervisor->ready && limit < SHORTEST_START_LIMIT;
        if (has_input || supervisor->channel.progress->ticks != ticks) {
            ticks = supervisor->channel.progress->ticks;
            since = clock_seconds();
        } else if (clock_seconds() - since > (starting ? SHORTEST_START_LIMIT : limit)) {
            return true;
        }
    }
}

static Attempt describe_death(const Supervisor *supervisor, bool timed_out, int status) {
    Attempt attempt = {
        .kind = timed_out ? ATTEMPT_TIMEOUT : ATTEMPT_CRASH, .cause = status, .context_lost = true};
    const char *when = supervisor->channel.progress->preparing ? " while being prepared" : "";
    if (timed_out) {
        snprintf(attempt.detail, sizeof attempt.detail,
                 "made no progress for %g s%s and was stopped; --timeout gives it longer",
                 supervisor->options->time_limit, when);
    } else if (WIFSIGNALED(status)) {
        snprintf(attempt.detail, sizeof attempt.detail, "crashed%s with signal %d (%s)", when,
                 WTERMSIG(status), strsignal(WTERMSIG(status)));
    } else {
        snprintf(attempt.detail, sizeof attempt.detail, "ended the process%s with exit status %d",
                 when, WEXITSTATUS(status));
    }
    return attempt;
}

static void account_for_death(Supervisor *supervisor, bool timed_out, int status) {
    const Progress *progress = supervisor->channel.progress;
    Attempt attempt = describe_death(supervisor, timed_out, status);
    if (!supervisor->ready) {
        supervisor->end = REPLAY_UNAVAILABLE;
        error_format(supervisor->error, "loading cuDNN and opening the GPU %s", attempt.detail);
    } else if (progress->trial_number != 0) {
        lose_trial(supervisor, &attempt);
    } else if (progress->step < supervisor->cursor.next) {
        return; // It died between two steps, and the one before has its outcome.
    } else if (progress->others_pending) {
        retry_one_by_one(supervisor, &attempt);
    } else {
        settle_successes(supervisor, progress->step);
        settle_next(supervisor, &attempt);
    }
}

static void become_worker(Supervisor *supervisor, WorkerMain *worker, pid_t parent) {
    // It must not outlive the supervisor, leave core files, or write into the report.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(STDERR_FILENO, STDOUT_FILENO);
    if (getppid() == parent) {
        worker(supervisor->results->plan, supervisor->options, &supervisor->channel);
    }
}

static void run_child(Supervisor *supervisor, WorkerMain *worker) {
    Channel *channel = &supervisor->channel;
    channel->trials_done = channel->progress->trial_number;
    channel->start = channel->trials_done != 0 ? channel->progress->step : supervisor->cursor.next;
    channel->progress->trial_number = 0;
    channel->progress->data[0] = '\0';
    channel->progress->step = channel->progress->confirmed = channel->start;
    channel->progress->others_pending = channel->progress->preparing = false;
    supervisor->ready = supervisor->gave_reason = false;
    text_clear(&supervisor->inbox);

    int ends[2] = {-1, -1};
    pid_t parent = getpid();
    fflush(NULL);
    channel->own_log = memfd_create("cudnn-log", MFD_CLOEXEC);
    pid_t child = channel->own_log >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        supervisor->end = REPLAY_BROKEN;
        error_format(supervisor->error, "cannot start a process to replay in: %s", strerror(errno));
        return;
    }
    if (child == 0) {
        close(ends[0]);
        channel->pipe = ends[1];
        channel->progress->own_log_read = 0;
        become_worker(supervisor, worker, parent);
        _exit(0);
    }
    close(ends[1]);
    bool timed_out = watch(supervisor, ends[0]);
    if (timed_out) {
        kill(child, SIGKILL);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    while (read_messages(supervisor, ends[0])) {
    }
    // The last records before a crash are the ones that matter most.
    OwnLog log = {channel->own_log, supervisor->options->relog, &channel->progress->own_log_read};
    if (!own_log_take(&log, NULL, supervisor->error)) {
        supervisor->end = REPLAY_BROKEN;
    }
    close(channel->own_log);
    close(ends[0]);
    if (!supervisor->done && !supervisor->gave_reason && supervisor->end == REPLAY_RAN) {
        account_for_death(supervisor, timed_out, status);
    }
}

ReplayEnd supervisor_run(Results *results, const ReplayOptions *options, WorkerMain *worker,
                         FILE *kernels, Error *error) {
    Plan *plan = results->plan;
    Progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) {
        error_format(error, "cannot share memory with a process to replay in: %s", strerror(errno));
        return REPLAY_BROKEN;
    }
    Supervisor supervisor = {
        .results = results, .options = options, .kernels = kernels, .error = error};
    supervisor.workers_lost =
        memory_zeroed(plan->recipes.all.count, sizeof *supervisor.workers_lost);
    supervisor.channel = (Channel){.progress = progress, .workers_lost = supervisor.workers_lost};
    while (!supervisor.done && supervisor.end == REPLAY_RAN && !plan->failed &&
           (supervisor.cursor.next < spool_size(&plan->steps) || progress->trial_number != 0)) {
        run_child(&supervisor, worker);
    }
    results->options = *options;
    results->verified = progress->verified;
    results->checked = progress->checked;
    results->compared = progress->compared;
    munmap(progress, sizeof *progress);
    free(supervisor.workers_lost);
    text_free(&supervisor.inbox);
    VECTOR_FREE(&supervisor.cursor.addresses);
    if (plan->failed) {
        *error = plan->error;
        return REPLAY_BROKEN;
    }
    return supervisor.end;
}
