// What a backward call is given under checks, and the actions of --stress.
#include "kernels/reference/host.h"
#include "replay/actions/call_actions.h"
#include "tests/unit/planned.h"

static const char *const ATTENTION = "tests/data/attention_backward.log.zst";
static const char *const OPERATIONS = "tests/inputs/corpus/h100/operations-919.log.zst";

static struct Fixture {
    Planned planned;
    ReplayOptions options;
    Scheduler scheduler;
    PlanCursor cursor;
    Actions actions;
} fixture;

// Schedules the log's steps, up to the first of the function.
static const Recipe *begin(const char *path, const char *function, ReplayOptions options) {
    fixture = (struct Fixture){.options = options, .scheduler.options = &fixture.options};
    planned_read_with(&fixture.planned, path, check_plan_hook(&options));
    do {
        assert_true(plan_next(&fixture.planned.plan, &fixture.cursor));
        schedule_step(&fixture.scheduler, &fixture.cursor);
    } while (strcmp(fixture.cursor.step.place.function->name, function) != 0);
    return fixture.cursor.step.recipe;
}

static void finish(void) {
    planned_free(&fixture.planned);
    scheduler_free(&fixture.scheduler);
    VECTOR_FREE(&fixture.cursor.addresses);
    VECTOR_FREE(&fixture.actions);
}

// The first action of the kind in the step's call with this purpose, or NULL.
static const Action *find_action(Purpose purpose, ActionKind kind) {
    for (size_t s = 0; s < fixture.scheduler.actions.count; s++) {
        const StepAction *step = &fixture.scheduler.actions.items[s];
        if (step->kind != STEP_CALL || step->call.purpose != purpose) {
            continue;
        }
        lower_call(&fixture.options, &step->call, step->call.recipe, &fixture.actions);
        for (size_t i = 0; i < fixture.actions.count; i++) {
            if (fixture.actions.items[i].kind == kind) {
                return &fixture.actions.items[i];
            }
        }
    }
    return NULL;
}

TEST(a_plain_replay_plans_no_reference) {
    assert_null(begin(ATTENTION, "cudnnBackendExecute", (ReplayOptions){0})->checks);
    assert_null(find_action(PURPOSE_LOGGED, ACTION_STORE_FORWARD));
    finish();
}

TEST(stress_data_is_checked_as_hard_data_and_is_not_timed) {
    const ReplayOptions options = {.check = true, .stress = true, .bench = true};
    const Recipe *recipe = begin(ATTENTION, "cudnnBackendExecute", options);
    assert_false(find_action(PURPOSE_LOGGED, ACTION_CHECK)->is_hard_data);
    assert_true(data_suits_call(recipe, DATA_LOW_SCORES));
    assert_false(data_suits_call(recipe, DATA_IMPOSSIBLE_ALIGNMENTS));
    schedule_stress(&fixture.scheduler, &fixture.cursor, DATA_LOW_SCORES);
    assert_true(find_action(PURPOSE_STRESS, ACTION_CHECK)->is_hard_data);
    assert_non_null(find_action(PURPOSE_STRESS, ACTION_CHECK)->program);
    assert_non_null(find_action(PURPOSE_STRESS, ACTION_STORE_FORWARD));
    assert_null(find_action(PURPOSE_STRESS, ACTION_TIME));
    finish();
}

TEST(a_checked_backward_call_gets_its_own_forward_call_though_the_log_has_one) {
    for (int check = 0; check <= 1; check++) {
        begin(OPERATIONS, "cudnnBatchNormalizationBackward", (ReplayOptions){.check = check});
        assert_int_equal(find_action(PURPOSE_FORWARD, ACTION_KEEP_STATE) != NULL, check);
        finish();
    }
}

TEST(gaps_are_poisoned_only_on_stress_data_and_only_if_an_input_has_some) {
    const Recipe *recipe = begin(ATTENTION, "cudnnBackendExecute", (ReplayOptions){.check = true});
    schedule_stress(&fixture.scheduler, &fixture.cursor, DATA_LOW_SCORES);
    assert_null(find_action(PURPOSE_STRESS, ACTION_POISON_GAPS));
    // A buffer with more bytes than its elements take has gaps.
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        recipe->buffers[i].bytes *= strcmp(recipe->buffers[i].name, "Q") == 0 ? 2 : 1;
    }
    assert_non_null(find_action(PURPOSE_STRESS, ACTION_POISON_GAPS));
    schedule_step(&fixture.scheduler, &fixture.cursor);
    assert_null(find_action(PURPOSE_LOGGED, ACTION_POISON_GAPS));
    finish();
}

enum { LENGTH = 24, HEAD_SIZE = 64, MOST_BUFFERS = 32 };

static double element(const Recipe *recipe, char *const *buffers, const char *name, int offset) {
    size_t i = 0;
    while (strcmp(recipe->buffers[i].name, name) != 0) {
        assert_true(++i < recipe->buffer_count);
    }
    return ref_decode(buffers[i], offset, strcmp(name, "stats") == 0 ? REF_FLOAT : REF_BFLOAT16);
}

static void assert_row(const Recipe *recipe, char *const *buffers, int row) {
    double sum = 0;
    double output[HEAD_SIZE] = {0};
    for (int key = 0; key < LENGTH; key++) {
        double score = element(recipe, buffers, "bias", row * LENGTH + key);
        for (int d = 0; d < HEAD_SIZE; d++) {
            score += element(recipe, buffers, "Q", row * HEAD_SIZE + d) *
                     element(recipe, buffers, "K", key * HEAD_SIZE + d) / sqrt(HEAD_SIZE);
        }
        sum += exp(score);
        for (int d = 0; d < HEAD_SIZE; d++) {
            output[d] += exp(score) * element(recipe, buffers, "V", key * HEAD_SIZE + d);
        }
    }
    assert_true(fabs(element(recipe, buffers, "stats", row) - log(sum)) < 1e-6);
    for (int d = 0; d < HEAD_SIZE; d++) {
        double stored = element(recipe, buffers, "O", row * HEAD_SIZE + d);
        assert_true(fabs(stored - output[d] / sum) <= fabs(stored) / 256);
    }
}

TEST(attention_gets_the_output_and_stats_of_its_own_inputs) {
    const Recipe *recipe = begin(ATTENTION, "cudnnBackendExecute", (ReplayOptions){.check = true});
    Arena arena = {0};
    char *buffers[MOST_BUFFERS];
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        size_t count = recipe->buffers[i].bytes / sizeof(Chunk) + 1;
        Chunk *chunks = ARENA_NEW(&arena, Chunk, count);
        for (size_t k = 0; k < count; k++) {
            chunks[k] = generate_bits(recipe->buffers[i].fill.keep, recipe->buffers[i].fill.set,
                                      mix_64_bits(i), k);
        }
        buffers[i] = (char *)chunks;
    }
    static RefNumber scratch[1 << 14];
    const RefRun run = {&ref_host, NULL, buffers, buffers, scratch, sizeof scratch, 0};
    assert_int_equal(ref_store(find_action(PURPOSE_LOGGED, ACTION_STORE_FORWARD)->program, &run),
                     REF_DONE);
    for (int row = 0; row < LENGTH; row++) {
        assert_row(recipe, buffers, row);
    }
    arena_free(&arena);
    finish();
}
