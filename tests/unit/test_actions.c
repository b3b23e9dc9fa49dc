// The replay's policy: which actions a step and its calls are lowered to.
#include "replay/actions/call_actions.h"
#include "tests/unit/planned.h"

static const char *const WRONG_SHAPE = "samples/wrong_shape.log";
static const char *const OLD_FILTER = "samples/half_bwd_filter_algo1-v7605.log";
static const char *const GRAPH = "samples/convolution_graph.log";
static const char *const OPERATIONS = "tests/inputs/corpus/h100/operations-919.log.zst";

typedef struct {
    Planned planned;
    ReplayOptions options;
    Scheduler scheduler;
    PlanCursor cursor;
    Actions actions;
    Text text;
} Fixture;

static Fixture fixture;

static void finish(void) {
    planned_free(&fixture.planned);
    scheduler_free(&fixture.scheduler);
    VECTOR_FREE(&fixture.cursor.addresses);
    VECTOR_FREE(&fixture.actions);
    text_free(&fixture.text);
}

// The next step of the function is scheduled, and the steps before it are not.
static const ScheduledCall *schedule_next(const char *function) {
    do {
        assert_true(plan_next(&fixture.planned.plan, &fixture.cursor));
    } while (strcmp(fixture.cursor.step.place.function->name, function) != 0);
    schedule_step(&fixture.scheduler, &fixture.cursor);
    const StepAction *last = &fixture.scheduler.actions.items[fixture.scheduler.actions.count - 1];
    return last->kind == STEP_CALL ? &last->call : &last[-1].call;
}

static void begin(const char *path, ReplayOptions options) {
    fixture = (Fixture){.options = options, .scheduler.options = &fixture.options};
    planned_read(&fixture.planned, path);
}

static void add_step_actions(void) {
    for (size_t i = 0; i < fixture.scheduler.actions.count; i++) {
        const StepAction *action = &fixture.scheduler.actions.items[i];
        const ScheduledCall *call = &action->call;
        text_separate(&fixture.text, " ");
        if (action->kind == STEP_RELEASE_HANDLE) {
            text_printf(&fixture.text, "release:%d", action->handle);
        } else if (action->kind != STEP_CALL) {
            text_add(&fixture.text, action->kind == STEP_DROP_STATE ? "drop" : "lift");
        } else {
            text_printf(&fixture.text, "%s:%d%s", call->recipe->function->name + strlen("cudnn"),
                        call->handle, call->under_pressure ? "!" : "");
        }
    }
}

static const char *step_actions(void) {
    text_clear(&fixture.text);
    add_step_actions();
    return text_string(&fixture.text);
}

static const char *call_actions(const ScheduledCall *call) {
    static const char *const names[] = {
        "prepare", "grow", "size",    "place", "poison",   "fill",     "upload", "restore",
        "load",    "gaps", "forward", "bind",  "snapshot", "pressure", "call",   "launch",
        "report",  "keep", "compare", "check", "repeat",   "time"};
    static const char *const whens[] = {"", "?", "!"};
    lower_call(&fixture.options, call, call->recipe, &fixture.actions);
    text_clear(&fixture.text);
    for (size_t i = 0; i < fixture.actions.count; i++) {
        const Action *action = &fixture.actions.items[i];
        text_separate(&fixture.text, " ");
        text_printf(&fixture.text, "%s%s", names[action->kind], whens[action->when]);
    }
    return text_string(&fixture.text);
}

static void assert_lowered(const char *path, const char *function, ReplayOptions options,
                           const char *expected) {
    begin(path, options);
    assert_string_equal(call_actions(schedule_next(function)), expected);
    finish();
}

// In the expected text, "?" is WHEN_ON_OTHER_MACHINE and "!" is WHEN_ALWAYS.
TEST(a_workspace_grows_on_another_machine_unless_strict) {
    assert_lowered(WRONG_SHAPE, "cudnnConvolutionForward", (ReplayOptions){0},
                   "prepare grow? place fill fill bind call report");
    assert_lowered(WRONG_SHAPE, "cudnnConvolutionForward", (ReplayOptions){.strict = true},
                   "prepare place fill fill bind call report");
    assert_lowered(OLD_FILTER, "cudnnConvolutionBackwardFilter", (ReplayOptions){0},
                   "prepare grow! place fill fill bind call report");
}

TEST(a_workspace_that_the_logged_failure_blames_does_not_grow) {
    begin(WRONG_SHAPE, (ReplayOptions){0});
    const ScheduledCall *call = schedule_next("cudnnConvolutionForward");
    fixture.cursor.step.logged =
        &(LoggedOutcome){"CUDNN_STATUS_BAD_PARAM", "workspace is too small", .failed = true};
    assert_null(strstr(call_actions(call), "grow"));
    finish();
}

TEST(the_engine_of_a_call_that_failed_never_changes) {
    begin(GRAPH, (ReplayOptions){0});
    const ScheduledCall *call = schedule_next("cudnnBackendExecute");
    assert_contains(call_actions(call), "prepare? size? place");
    fixture.cursor.step.logged = &(LoggedOutcome){"CUDNN_STATUS_EXECUTION_FAILED", .failed = true};
    assert_contains(call_actions(call), "prepare size place");
    finish();
}

TEST(checks_repeats_and_timing_go_round_the_call) {
    ReplayOptions options = {
        .strict = true, .check = true, .bench = true, .repeat = 3, .limits_memory = true};
    assert_lowered(OLD_FILTER, "cudnnConvolutionBackwardFilter", options,
                   "prepare place poison fill fill bind snapshot pressure call report check repeat "
                   "time");
    assert_lowered(WRONG_SHAPE, "cudnnSetTensor4dDescriptor", options, "prepare bind call report");
}

TEST(a_trial_is_checked_and_timed_and_gets_its_workspace) {
    begin(GRAPH, (ReplayOptions){.strict = true, .sweep = true, .limits_memory = true});
    const Recipe *recipe = schedule_next("cudnnBackendExecute")->recipe;
    ScheduledCall trial = schedule_trial(&fixture.scheduler, &fixture.cursor, recipe);
    assert_contains(call_actions(&trial), "prepare size! place poison fill");
    assert_contains(call_actions(&trial), "bind snapshot call report check time");
    finish();
}

TEST(a_backward_call_without_state_gets_a_forward_call_outside_the_memory_limit) {
    begin(OPERATIONS, (ReplayOptions){.limits_memory = true});
    const ScheduledCall *backward = schedule_next("cudnnBatchNormalizationBackward");
    assert_string_equal(
        step_actions(),
        "lift BatchNormalizationForwardTraining:0 BatchNormalizationBackward:0! drop");
    const ScheduledCall *forward = &fixture.scheduler.actions.items[1].call;
    assert_contains(call_actions(forward), "report keep keep");
    assert_contains(call_actions(backward), "restore restore bind");
    assert_memory_equal(forward->state.slots, backward->state.slots, 2 * sizeof(int));
    assert_int_equal(fixture.scheduler.states.by_address.count, 0);
    finish();
}

TEST(a_forward_call_is_made_again_only_if_it_lost_its_state) {
    for (int lost = 0; lost <= 1; lost++) {
        begin(OPERATIONS, (ReplayOptions){0});
        const Recipe *forward = schedule_next("cudnnBatchNormalizationForwardTraining")->recipe;
        if (lost) {
            state_table_lose(&fixture.scheduler.states, &fixture.cursor, forward);
        }
        schedule_next("cudnnBatchNormalizationBackward");
        assert_int_equal(strstr(step_actions(), "Forward") != NULL, lost);
        finish();
    }
}

static uint64_t seed_at(const ScheduledCall *call, const Recipe *recipe, int address) {
    lower_call(&fixture.options, call, recipe, &fixture.actions);
    for (size_t i = 0; i < fixture.actions.count; i++) {
        const Action *action = &fixture.actions.items[i];
        if (action->kind == ACTION_FILL && recipe->buffers[action->buffer].address == address) {
            return action->seed;
        }
    }
    return 0;
}

TEST(a_backward_call_sees_the_inputs_of_its_forward_call) {
    const char *const functions[] = {"cudnnBatchNormalizationBackward", "cudnnRNNBackwardData_v8"};
    for (size_t f = 0; f < COUNT_OF(functions); f++) {
        begin("tests/inputs/corpus/versions/v91900-legacy-nogpu.log.zst", (ReplayOptions){0});
        const ScheduledCall *call = schedule_next(functions[f]);
        const Recipe *forward = call->recipe->forward;
        size_t shared = 0;
        for (size_t i = 0; i < forward->buffer_count; i++) {
            int address = forward->buffers[i].address;
            uint64_t seed = seed_at(call, forward, address);
            if (address != ADDRESS_NOT_LOGGED && forward->buffers[i].role == ROLE_INPUT &&
                seed != 0 && seed_at(call, call->recipe, address) != 0) {
                assert_int_equal(seed_at(call, call->recipe, address), seed);
                shared++;
            }
        }
        assert_true(shared > 0);
        finish();
    }
}

#define CALL(function, process, thread, handle)                                                    \
    "I! CuDNN (v91900) function cudnn" #function "() called:\n"                                    \
    "i!     handle: type=cudnnHandle_t; streamId=(nil) (defaultStream);\n"                         \
    "i! Time: 2026-01-02T03:04:05.000006 (0d+0h+0m+0s since start)\n"                              \
    "i! Process=" #process "; Thread=" #thread "; GPU=0; Handle=" #handle "; StreamId=(nil).\n\n"
#define USE(process, thread, handle) CALL(DropoutGetStatesSize, process, thread, handle)

static void assert_steps(const char *log, ReplayOptions options, const char *expected) {
    fixture = (Fixture){.planned.plan.job = &fixture.planned.job,
                        .options = options,
                        .scheduler.options = &fixture.options};
    Plan *plan = &fixture.planned.plan;
    job_read_bytes(plan->job, "log", slice_of(log), (JobVisitor){plan, .on_call = plan_add_call});
    while (plan_next(plan, &fixture.cursor)) {
        schedule_step(&fixture.scheduler, &fixture.cursor);
        add_step_actions();
    }
    assert_string_equal(text_string(&fixture.text), expected);
    finish();
}

TEST(a_thread_uses_and_destroys_the_handle_that_it_made) {
    assert_steps(CALL(Create, 1, 1, NULL) CALL(Create, 1, 2, NULL) USE(1, 1, 0x10) USE(1, 2, 0x20)
                     CALL(Destroy, 1, 1, NULL) USE(1, 3, 0x30),
                 (ReplayOptions){0},
                 "Create:0 Create:1 DropoutGetStatesSize:0 DropoutGetStatesSize:1 Destroy:0 "
                 "DropoutGetStatesSize:0");
}

TEST(handles_end_with_their_process) {
    assert_steps(USE(1, 1, 0x10) USE(1, 1, 0x20) USE(2, 1, 0x20), (ReplayOptions){0},
                 "DropoutGetStatesSize:0 DropoutGetStatesSize:1 release:1 release:0 "
                 "DropoutGetStatesSize:0");
}

TEST(pressure_is_lifted_only_for_a_call_that_is_new) {
    assert_steps(USE(1, 1, 0x10) USE(1, 1, 0x10) USE(1, 1, 0x20),
                 (ReplayOptions){.limits_memory = true},
                 "DropoutGetStatesSize:0! DropoutGetStatesSize:0! lift DropoutGetStatesSize:1!");
}

TEST(no_function_has_more_state_buffers_than_there_is_room_for) {
    for (size_t f = 0; api_function_at(f) != NULL; f++) {
        size_t count = 0;
        for (size_t i = 0; i < api_function_at(f)->argument_count; i++) {
            const ApiArgument *argument = &api_function_at(f)->arguments[i];
            count += argument->kind == ARGUMENT_BUFFER && role_is_state(argument->role);
        }
        assert_in_range(count, 0, MOST_STATE_BUFFERS);
    }
}
