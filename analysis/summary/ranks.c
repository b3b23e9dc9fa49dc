#include "analysis/summary/ranks.h"

#include <inttypes.h>

#include "base/pattern.h"
#include "model/computation/layer.h"

static Rank *rank_at(Ranks *ranks, size_t index) {
    while (ranks->list.count <= index) {
        VECTOR_PUSH(&ranks->list, (Rank){0});
    }
    return &ranks->list.items[index];
}

static void add_computing_call(Rank *rank, const Call *call, const Problem *problem) {
    if (rank->computing_calls++ == 0) {
        rank->program = problem_layer_key(problem);
    }
    rank->backward_calls += problem->is_backward;
    if (call->place.number > rank->last_computing_call.number) {
        rank->last_computing_call = call->place;
    }
}

void ranks_add(Ranks *ranks, const Call *call, Catalog *catalog) {
    Rank *rank = rank_at(ranks, call->place.thread->process->index);
    rank->gpus |= call->gpu - 1 < 64 ? 1ULL << (call->gpu - 1) : 0;
    rank->calls += call_is_counted(call);
    if (call_computes(call)) {
        add_computing_call(rank, call, &catalog_operation(catalog, call)->problem);
    }
    if (call->place.number > rank->last_call.number) {
        rank->last_call = call->place;
    }
    if (call->time[0] != '\0' && rank->first_time[0] == '\0') {
        memcpy(rank->first_time, call->time, TIME_SIZE);
    }
    if (strcmp(call->time, rank->last_time) > 0) {
        memcpy(rank->last_time, call->time, TIME_SIZE);
    }
}

static int64_t find_number(const char *pattern, const char *text) {
    Slice digits;
    uint64_t number = 0;
    return text != NULL && pattern_capture(pattern, slice_of(text), &digits) &&
                   slice_take_unsigned(&digits, &number)
               ? (int64_t)number
               : -1;
}

static int64_t number_of(const LogProcess *process) {
    static const char named[] = "(?i)^.*(?<![a-z])rank[-_=: ]{0,2}(\\d{1,9})(?!\\d)";
    // The labels of mpirun, "[1,3]<stdout>:"; of torchrun, "[default3]:"; and of srun, "3:".
    static const char launched[] =
        "(?|\\[\\d+,(\\d{1,9})\\] ?<std|\\[[A-Za-z_]*(\\d{1,9})\\]|^(\\d{1,9}):$)";
    // torchrun's --log-dir has a folder for each rank.
    static const char in_log_folder[] = "attempt_\\d+/(\\d{1,9})/[^/]*$";
    int64_t number = find_number(named, process->label);
    number = number >= 0 ? number : find_number(launched, process->label);
    number = number >= 0 ? number : find_number(named, process->file);
    return number >= 0 ? number : find_number(in_log_folder, process->file);
}

static int by_number(const void *one, const void *other) {
    const Rank *a = one;
    const Rank *b = other;
    if (a->number != b->number) {
        return (uint64_t)a->number < (uint64_t)b->number ? -1 : 1;
    }
    return a->process->index < b->process->index ? -1 : 1;
}

static bool seconds_between(const char *earlier, const char *later, double *seconds) {
    double start = 0;
    bool known = time_in_seconds(earlier, &start) && time_in_seconds(later, seconds);
    *seconds -= start;
    return known;
}

bool rank_silence(const Rank *rank, const Rank *other, double *seconds) {
    return seconds_between(rank->last_time, other->last_time, seconds);
}

// One rank often evaluates the model alone, so in training only the backward calls count.
static uint64_t progress_of(const Rank *rank, bool trains) {
    return trains ? rank->backward_calls : rank->computing_calls;
}

typedef struct {
    uint64_t progress;
    const Rank *rank;
} Standing;

static int by_progress(const void *one, const void *other) {
    const Standing *a = one;
    const Standing *b = other;
    return a->progress != b->progress ? (a->progress < b->progress ? -1 : 1)
                                      : strcmp(a->rank->last_time, b->rank->last_time);
}

// A process without a rank's number has to run the same program, and at the same time.
static bool are_peers(const Rank *rank, const Rank *peer) {
    if (rank->computing_calls > 0 && rank->program != peer->program) {
        return false;
    }
    return (rank->number >= 0 && peer->number >= 0 && rank->number != peer->number) ||
           (rank->computing_calls > 0 && strcmp(rank->last_time, peer->first_time) >= 0);
}

// When a job is killed, its ranks end together, each at another call. So a rank that is behind has
// to end clearly earlier too, unless the others all wait at the same call.
static bool ended_before(const Rank *rank, const Rank *peer, bool peers_agree) {
    enum { LONG_SILENCE = 5 }; // seconds
    double silence = 0;
    double span = 0;
    if (!rank_silence(rank, peer, &silence) ||
        !seconds_between(peer->first_time, peer->last_time, &span)) {
        return peers_agree;
    }
    return (peers_agree && silence >= 0) || silence >= LONG_SILENCE ||
           (silence > 0 && silence >= span / 4) ||
           (silence >= 0 && rank->computing_calls <= peer->computing_calls / 2);
}

// Each rank is compared with the one in the middle of the field.
static void find_stopped(Ranks *ranks) {
    bool trains = false;
    for (size_t i = 0; i < ranks->list.count; i++) {
        trains |= ranks->list.items[i].backward_calls > 0;
    }
    VECTOR(Standing) field = {0};
    for (size_t i = 0; i < ranks->list.count; i++) {
        const Rank *rank = &ranks->list.items[i];
        if (rank->computing_calls > 0 && rank->process->version != 0) {
            VECTOR_PUSH(&field, ((Standing){progress_of(rank, trains), rank}));
        }
    }
    if (field.count == 0) {
        return;
    }
    qsort(field.items, field.count, sizeof *field.items, by_progress);
    const Standing *middle = &field.items[field.count / 2];
    size_t level = 0;
    for (size_t i = 0; i < field.count; i++) {
        level += field.items[i].progress == middle->progress;
    }
    for (size_t i = 0; i < ranks->list.count; i++) {
        Rank *rank = &ranks->list.items[i];
        rank->peer = (size_t)(middle->rank - ranks->list.items);
        rank->stopped_early =
            rank->process->version != 0 && progress_of(rank, trains) < middle->progress &&
            are_peers(rank, middle->rank) &&
            ended_before(rank, middle->rank, level >= 2 && level > field.count / 2);
    }
    VECTOR_FREE(&field);
}

void ranks_finish(Ranks *ranks, const Environment *environment) {
    for (size_t i = 0; i < environment->processes.count; i++) {
        Rank *rank = rank_at(ranks, i);
        rank->process = environment->processes.items[i];
        rank->number = number_of(rank->process);
    }
    if (ranks->list.count > 1) {
        qsort(ranks->list.items, ranks->list.count, sizeof(Rank), by_number);
        find_stopped(ranks);
    }
}

void ranks_free(Ranks *ranks) {
    VECTOR_FREE(&ranks->list);
}

void rank_format(Text *text, const Rank *rank) {
    if (rank->number >= 0) {
        text_printf(text, "rank %" PRId64 " (process %" PRIu64 ")", rank->number,
                    rank->process->id);
    } else {
        text_printf(text, "process %" PRIu64, rank->process->id);
    }
}
