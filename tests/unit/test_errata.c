// The policy of --sweep and --errata, on the graphs of real logs and on sweeps that are made up.
#include "base/json.h"
#include "replay/sweep/choices.h"
#include "replay/sweep/errata.h"
#include "report/replay/errata_report.h"
#include "report/replay/replay_report.h"
#include "tests/unit/planned.h"

enum {
    FORWARD = API_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
    BACKWARD_DATA = API_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
    TENSOR_CORES = 1 << API_NUMERICAL_NOTE_TENSOR_CORE,
    VARIES = 1 << API_NUMERICAL_NOTE_NONDETERMINISTIC,
    DOWN_CONVERTS = 1 << API_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
    BUILT_IN = 2,
};

// A choice of a made-up sweep. Its place in the list is its place in the heuristics' list.
typedef struct {
    int64_t engine;
    double seconds;
    AttemptKind outcome;
    uint64_t notes;
    bool is_logged;
} Row;

#define WORKS(number, time, ...)                                                                   \
    { number, .seconds = (time), __VA_ARGS__ }
#define WRONG(number, time, ...)                                                                   \
    { number, time, .outcome = ATTEMPT_UNSOUND, __VA_ARGS__ }
#define LOGGED .is_logged = true
#define SWEEP(...) add_sweep((const Row[]){__VA_ARGS__, {.engine = -1}})

// `next` describes the convolution of the next sweep.
static Planned planned;
static Errata errata;
static struct {
    int direction;
    uint64_t count, problem;
    uint32_t version;
    bool failed_in_log;
} next;

static const Step *first_computing_step(PlanCursor *cursor) {
    while (plan_next(&planned.plan, cursor) && cursor->step.recipe->operation == NULL) {
    }
    VECTOR_FREE(&cursor->addresses);
    return &cursor->step;
}

static void begin(const char *log) {
    planned_read(&planned, log);
    planned.results.machine.version = 91900;
    next = (__typeof__(next)){FORWARD, 1, .version = 91900};
}

static void begin_with_a_convolution(void) {
    begin("tests/data/conv3d_large-v91400.log.gz");
}

static void end(void) {
    errata_free(&errata);
    planned_free(&planned);
}

static Recipe *new_convolution(const Recipe *real, const Row *logged) {
    Arena *arena = &planned.results.arena;
    Recipe *recipe = ARENA_NEW(arena, Recipe, 1);
    Operation *operation = ARENA_NEW(arena, Operation, 1);
    BackendDescriptor *descriptors = ARENA_NEW(arena, BackendDescriptor, real->backend.count);
    memcpy(descriptors, real->backend.descriptors, real->backend.count * sizeof *descriptors);
    for (size_t i = 0; i < real->backend.count; i++) {
        descriptors[i].type = descriptors[i].type == FORWARD ? next.direction : descriptors[i].type;
    }
    *operation = *real->operation;
    operation->problem = problem_copy(&real->operation->problem, arena);
    operation->problem.operands[0].shape.type = api_data_type(API_DATA_FLOAT);
    operation->problem.key = next.problem != 0 ? next.problem : (uintptr_t)recipe;
    operation->choice.tensor_cores =
        logged->notes & TENSOR_CORES ? TENSOR_CORES_YES : TENSOR_CORES_NO;
    operation->choice.nondeterministic = logged->notes & VARIES;
    *recipe = *real;
    recipe->operation = operation;
    recipe->backend.descriptors = descriptors;
    return recipe;
}

static void add_sweep(const Row *rows) {
    PlanCursor cursor = {0};
    const Step *step = first_computing_step(&cursor);
    const Row *logged = rows;
    while (!logged->is_logged) {
        logged++;
    }
    MeasuredList *trials = &planned.results.trials;
    Measured measured = {step->place, new_convolution(step->recipe, logged), next.count,
                         .version = next.version, .failed_in_log = next.failed_in_log};
    measured.place.number = measured.place.line = trials->count + 1;
    size_t first = trials->count;
    for (const Row *row = rows; row->engine >= 0; row++) {
        measured.measurement = (Measurement){.is_logged = row->is_logged,
                                             .outcome = row->outcome,
                                             .seconds = row->seconds,
                                             .detail = "failed a check",
                                             .has_engine = true,
                                             .engine = row->engine,
                                             .rank = (uint32_t)(row - rows) + 1,
                                             .notes = row->notes};
        VECTOR_PUSH(trials, measured);
    }
    measured = trials->items[first + (size_t)(logged - rows)];
    trials->items[first + (size_t)(logged - rows)] = trials->items[first];
    trials->items[first] = measured;
}

// `rules` has those that are not PyTorch's, and `changes` the engines before and after.
static void assert_errata(const char *rules, const char *changes) {
    errata_free(&errata);
    errata = errata_of_results(&planned.results);
    Text text = {0};
    for (size_t i = BUILT_IN; i < errata.rules.count; i++) {
        text_separate(&text, " ");
        text_printf(&text, "%s_%d", errata.rules.items[i].tag.text,
                    (int)errata.rules.items[i].engine);
    }
    assert_string_equal(text_string(&text), rules);
    text_clear(&text);
    for (size_t i = 0; i < errata.changes.count; i++) {
        const ErrataChange *change = &errata.changes.items[i];
        text_separate(&text, " ");
        text_printf(&text, "%d>%d", (int)change->before->measurement.engine,
                    change->after != NULL ? (int)change->after->measurement.engine : -1);
    }
    assert_string_equal(text_string(&text), changes);
    text_free(&text);
}

static void assert_obstacle(ObstacleKind kind) {
    assert_int_equal(errata.obstacles.count, 1);
    assert_int_equal(errata.obstacles.items[0].kind, kind);
}

static void assert_report_has(const char *part) {
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    Page page = page_open(out, &planned.job);
    errata.path = "errata.json";
    planned.results.errata = &errata;
    errata_write_text(&page, &planned.results, false);
    page_close(&page);
    fclose(out);
    assert_contains(text, part);
    free(text);
}

TEST(a_graph_has_the_tag_that_the_frontend_gives_it) {
    static const char *const cases[][2] = {
        {"tests/data/conv3d_large-v91400.log.gz", "ConvFwd"},
        {"samples/convolution_graph.log", "ConvFwd_ADD_ADD_RELU_FWD"},
        {"tests/data/attention_backward.log.zst", ""},
        {"tests/inputs/corpus/graphs/layernorm_training.log.zst", ""},
        {"samples/half_bwd_filter_algo1-v7605.log", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin(cases[i][0]);
        ErrataTag tag = errata_tag(&first_computing_step(&(PlanCursor){0})->recipe->backend);
        assert_string_equal(tag.text, cases[i][1]);
        end();
    }
}

TEST(no_configuration_is_tried_twice) {
    begin("samples/convolution_graph.log");
    PlanCursor cursor = {0};
    const Step *step = first_computing_step(&cursor);
    EngineConfig offered[] = {
        {10, {{"CUDNN_KNOB_TYPE_TILE_SIZE", 3}}, .knob_count = 1, .rank = 1},
        {10,
         {{"CUDNN_KNOB_TYPE_TILE_SIZE", 2},
          {"CUDNN_KNOB_TYPE_TILEK", 0},
          {"CUDNN_KNOB_TYPE_STAGES", 3},
          {"CUDNN_KNOB_TYPE_SPECFILT", 2},
          {"CUDNN_KNOB_TYPE_IDX_MODE", 0}},
         .knob_count = 5,
         .rank = 2},
        {1, .rank = 3},
        {10, {{"CUDNN_KNOB_TYPE_TILE_SIZE", 3}}, .knob_count = 1, .rank = 4},
    };
    EngineChoices choices =
        engine_choices_list(step->recipe, &(EngineConfigs){offered, COUNT_OF(offered), 0}, 3);
    Text text = {0};
    for (size_t i = 0; i < choices.count; i++) {
        Measurement row = engine_choice_row(&choices.items[i], step->recipe);
        text_printf(&text, "%s (%u); ", row.choice, row.rank);
        assert_int_equal(engine_choice_key(&choices.items[i], step) == 0, row.is_logged);
        assert_int_equal(engine_choice_may_be_left_out(&choices.items[i], step->recipe, 2),
                         row.rank == 0);
        assert_false(engine_choice_may_be_left_out(&choices.items[i], step->recipe, 1));
    }
    assert_string_equal(text_string(&text),
                        "engine 10 with the logged knobs (2); engine 10 as heuristic choice 1 (1); "
                        "engine 1 (3); engine 0 (0); engine 2 (0); ");
    assert_int_equal(sweep_count_steps(&planned.plan), 2);
    text_free(&text);
    VECTOR_FREE(&choices);
    end();
}

TEST(an_engine_that_the_program_never_takes_is_not_blocked) {
    begin_with_a_convolution();
    SWEEP(WORKS(1, 1, LOGGED), WRONG(2, 1));
    assert_errata("", "");
    assert_int_equal(errata.rules.count + errata.obstacles.count, 0);
    assert_report_has("No file was written, because no engine that the program uses has failed");
    end();
}

TEST(a_rule_moves_every_convolution_of_its_direction_and_the_cost_counts_every_call) {
    begin_with_a_convolution();
    SWEEP(WRONG(1, 1e-3, LOGGED), WORKS(1, 1e-3), WORKS(3, 4e-3), WORKS(2, 2e-3));
    next.count = 10;
    SWEEP(WORKS(1, 1e-3, LOGGED), WORKS(4, 2e-3));
    SWEEP(WORKS(5, 1e-3, LOGGED), WORKS(1, 1e-3));
    next.direction = BACKWARD_DATA;
    SWEEP(WORKS(1, 1e-3, LOGGED), WORKS(4, 9e-3));
    assert_errata("ConvFwd_1", "1>3 1>4");
    assert_report_has("2 distinct convolutions out of 4");
    assert_report_has("44.00 ms on the GPU instead of 31.00 ms (+41.9%)");
    end();
}

TEST(a_replacement_that_has_not_passed_is_blocked_too) {
    begin_with_a_convolution();
    SWEEP(WORKS(2, 1, LOGGED), {4, .outcome = ATTEMPT_NOT_MADE}, WORKS(5, 1));
    SWEEP({1, .outcome = ATTEMPT_FAULT, LOGGED}, WRONG(2, 1), WORKS(3, 1));
    assert_errata("ConvFwd_1 ConvFwd_2 ConvFwd_4", "2>5 1>3");
    assert_int_equal(errata.untimed, 1);
    end();
}

TEST(choices_that_the_framework_passes_over_need_no_rule) {
    begin_with_a_convolution();
    SWEEP(WRONG(1, 1, LOGGED), {2, .outcome = ATTEMPT_REFUSED}, {3, .outcome = ATTEMPT_STATUS},
          WRONG(4, 1, .notes = DOWN_CONVERTS), WORKS(5, 1, .notes = TENSOR_CORES | VARIES),
          WORKS(6, 1));
    assert_errata("ConvFwd_1", "1>5");
    end();
}

TEST(tf32_and_determinism_follow_from_what_the_program_passed_over) {
    for (uint64_t note = TENSOR_CORES; note != 0; note = note == TENSOR_CORES ? VARIES : 0) {
        begin_with_a_convolution();
        SWEEP(WRONG(1, 1, LOGGED), WORKS(2, 1, .notes = note), WORKS(3, 1));
        SWEEP(WORKS(2, 1, .notes = note), WORKS(4, 1, LOGGED));
        assert_errata("ConvFwd_1", "1>3");
        SWEEP(WORKS(5, 1, .notes = note, LOGGED));
        assert_errata("ConvFwd_1", "1>2");
        end();
    }
}

TEST(the_replacement_has_to_pass_under_each_setting_that_the_log_leaves_open) {
    begin_with_a_convolution();
    SWEEP(WRONG(1, 1, LOGGED), WORKS(2, 1, .notes = VARIES), WRONG(3, 1), WORKS(4, 1));
    assert_errata("ConvFwd_1 ConvFwd_3", "1>2");
    assert_report_has("non-deterministic engines, it gets engine 4");
    end();
}

TEST(an_autotuner_takes_the_fastest_and_may_run_any) {
    begin_with_a_convolution();
    next.problem = 1;
    SWEEP(WORKS(2, 3, LOGGED), WRONG(1, 1), WORKS(3, 2), WRONG(4, 9));
    SWEEP(WORKS(2, 3), WRONG(1, 1), WORKS(3, 2, LOGGED), WRONG(4, 9));
    next.count = 5;
    SWEEP(WORKS(2, 3), WRONG(1, 1, LOGGED), WORKS(3, 2), WRONG(4, 9));
    assert_errata("ConvFwd_1 ConvFwd_4", "1>3");
    assert_true(errata.seconds_before == 5 && errata.seconds_after == 10);
    end();
}

TEST(an_engine_that_failed_only_for_the_sender_is_blocked) {
    begin_with_a_convolution();
    next.failed_in_log = true;
    SWEEP(WORKS(1, 1, LOGGED), WORKS(2, 1));
    assert_errata("ConvFwd_1", "1>2");
    assert_report_has("failed for the sender, though it passed in the sweep");
    end();
}

TEST(under_another_version_the_heuristics_decide) {
    begin_with_a_convolution();
    next.version = 91400;
    SWEEP(WRONG(2, 1), WORKS(3, 1), WORKS(1, 1, LOGGED));
    assert_errata("ConvFwd_2", "2>3");
    assert_report_has("not known to come from this cuDNN");
    end();
}

TEST(no_rule_is_written_that_leaves_a_convolution_without_an_engine) {
    begin_with_a_convolution();
    SWEEP(WRONG(1, 1, LOGGED), WORKS(2, 1));
    SWEEP(WORKS(1, 1, LOGGED), WRONG(3, 1));
    assert_errata("", "");
    assert_obstacle(OBSTACLE_ENGINE_NEEDED);
    assert_report_has("That convolution is call 3");
    next.direction = BACKWARD_DATA;
    SWEEP(WRONG(1, 1, LOGGED), WORKS(2, 1));
    assert_errata("ConvBwdData_1", "1>2");
    end();
}

TEST(no_rule_helps_if_every_engine_fails) {
    begin_with_a_convolution();
    SWEEP(WRONG(1, 1, LOGGED), WRONG(2, 1));
    assert_errata("", "");
    assert_obstacle(OBSTACLE_NO_ENGINE_WORKS);
    end();
}

TEST(a_replacement_that_could_not_be_checked_is_named_as_such) {
    begin_with_a_convolution();
    SWEEP(WRONG(1, 1, LOGGED), WORKS(2, 1));
    SWEEP({1, .outcome = ATTEMPT_NOT_MADE, LOGGED}, {2, .outcome = ATTEMPT_NOT_MADE});
    assert_errata("ConvFwd_1", "1>2 1>-1");
    assert_report_has("an engine that could not be checked here");
    end();
}

TEST(other_calls_get_the_switch_that_helps) {
    static const struct {
        const char *log, *advice;
        ObstacleKind kind;
    } cases[] = {
        {"tests/data/attention_backward.log.zst", "enable_cudnn_sdp(False)", OBSTACLE_ATTENTION},
        {"samples/half_bwd_filter_algo1-v7605.log", "TORCH_CUDNN_V8_API_DISABLED",
         OBSTACLE_LEGACY_CONVOLUTION},
        {"tests/inputs/real/batch_norm_misaligned/cudnn-670.log.zst", "flags(enabled=False)",
         OBSTACLE_OTHER_CALL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin(cases[i].log);
        results_add(&planned.results, first_computing_step(&(PlanCursor){0}),
                    &(Attempt){.kind = ATTEMPT_CRASH});
        assert_errata("", "");
        assert_obstacle(cases[i].kind);
        assert_report_has(cases[i].advice);
        end();
    }
}

TEST(the_rules_of_pytorch_hold_in_their_versions) {
    begin_with_a_convolution();
    SWEEP(WRONG(1, 1, LOGGED), WORKS(23, 1), WORKS(2, 1));
    next.direction = BACKWARD_DATA;
    SWEEP(WORKS(23, 1, LOGGED), WORKS(4, 1));
    assert_errata("ConvFwd_1", "1>23 23>4");
    planned.results.machine.version = 91400;
    assert_errata("ConvFwd_1", "1>2 23>4");
    end();
}

// Free it.
static char *file_text(void) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    errata_write_file(out, &errata.rules);
    fclose(out);
    cJSON_Minify(text);
    return text;
}

TEST(a_fusion_is_blocked_in_both_spellings) {
    begin("samples/convolution_graph.log");
    SWEEP(WRONG(10, 1, LOGGED), WORKS(2, 1));
    assert_errata("ConvFwd_ADD_ADD_RELU_FWD_10", "10>2");
    char *text = file_text();
    assert_contains(text, "\"operation\":\"ConvFwd_ADD_ADD_RELU_FWD\",\"engine\":10,");
    assert_contains(text, "\"operation\":\"ConvFwd_Add_Add_ReluFwd\",\"engine\":10,");
    free(text);
    end();
}

TEST(the_file_has_what_the_frontend_reads) {
    begin_with_a_convolution();
    planned.results.machine.version = 91401;
    SWEEP(WRONG(23, 1, LOGGED), WORKS(2, 1));
    assert_errata("ConvFwd_23", "23>2");
    char *text = file_text();
    assert_contains(text, "{\"version\":1,\"rules\":[{");
    assert_contains(text, "\"operation\":\"ConvFwd\",\"engine\":23,\"cudnn_version_start\":90800,"
                          "\"cudnn_version_end\":91500");
    assert_contains(text, "\"operation\":\"ConvBwdData\",\"engine\":23,\"cudnn_version_start\":"
                          "8000,\"cudnn_version_end\":-1");
    assert_contains(text, "\"operation\":\"ConvFwd\",\"engine\":23,\"cudnn_version_start\":90000,"
                          "\"cudnn_version_end\":91500,"
                          "\"reason\":\"in call 1 it failed a check\"");
    free(text);
    end();
}

TEST(the_web_page_has_the_rules_but_not_the_folder_of_the_file) {
    begin_with_a_convolution();
    SWEEP(WRONG(23, 1, LOGGED), WORKS(22, 2));
    assert_errata("ConvFwd_23", "23>22");
    errata.path = "alice/errata.json";
    planned.results.errata = &errata;
    char *text = NULL;
    Html html = {.out = open_memstream(&text, &(size_t){0})};
    Page page = page_open_html(&html, &planned.job);
    replay_write_page(&page, &planned.results, false);
    page_close(&page);
    html_end(&html);
    fclose(html.out);
    assert_contains(text, "<b>ERRATA</b><span>Wrote errata.json.");
    assert_contains(text, "<b>BLOCKS</b><span>ConvFwd engine 23");
    assert_contains(text, "<b>COST</b>");
    assert_null(strstr(text, "alice"));
    free(text);
    end();
}
