#include "replay/worker/sweep_plans.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <sched.h>

#include "replay/worker/submission.h"

enum { STEPS_AHEAD = 16 };

typedef struct {
    StepPlans *step;
    size_t choice;
} Task;

typedef struct {
    const Executor *executor;
    VECTOR(Task) tasks;
    _Atomic size_t next;
} Queue;

typedef struct {
    Queue *queue;
    void **handle;
    pthread_t thread;
} PlanThread;

StepPlans *sweep_plans_find(SweepPlans *plans, uint64_t offset) {
    for (size_t i = 0; i < plans->steps.count; i++) {
        if (plans->steps.items[i].offset == offset) {
            return &plans->steps.items[i];
        }
    }
    return NULL;
}

// Each trial has freed its own plan.
static void clear(SweepPlans *plans) {
    for (size_t i = 0; i < plans->steps.count; i++) {
        free(plans->steps.items[i].prepared);
        VECTOR_FREE(&plans->steps.items[i].choices);
    }
    plans->steps.count = 0;
}

static EngineChoices list_choices(const SweepPlans *plans, Executor *executor,
                                  const Recipe *recipe) {
    const BackendPlan *planned = &recipe->backend;
    Attempt ignored = {0};
    bool has_handle = submission_provide_own_handle(&(Submission){executor, .attempt = &ignored});
    Backend backend = {.library = &executor->library, .handle = executor->own_handle};
    EngineConfigs offered = {0};
    void *graph = NULL;
    if (has_handle && backend_build(&backend, planned, planned->graph_index + 1, &ignored)) {
        graph = backend.descriptors.items[planned->graph_index];
        backend_list_heuristics(&backend, graph, &offered);
    }
    EngineChoices choices = engine_choices_list(
        recipe, &offered, graph != NULL ? backend_engine_count(&backend, graph) : 0);
    for (size_t i = 0; i < choices.count; i++) {
        EngineChoice *choice = &choices.items[i];
        choice->is_left_out =
            engine_choice_may_be_left_out(choice, recipe, plans->steps_to_sweep) &&
            backend_engine_is_compiled(&backend, graph, choice->config.engine);
    }
    backend_free(&backend);
    VECTOR_FREE(&offered);
    return choices;
}

static void add_step(SweepPlans *plans, Executor *executor, const PlanCursor *cursor) {
    const Recipe *recipe = cursor->step.recipe;
    StepPlans step = {cursor->offset, recipe, .choices = list_choices(plans, executor, recipe)};
    step.prepared = memory_zeroed(step.choices.count, sizeof *step.prepared);
    for (size_t i = 0; i < step.choices.count; i++) {
        PreparedChoice *prepared = &step.prepared[i];
        uint64_t key = engine_choice_key(&step.choices.items[i], &cursor->step);
        prepared->shared = key != 0 ? map_get(&plans->shared, key) : NULL;
        prepared->is_repeat = prepared->shared != NULL;
        if (key != 0 && !prepared->is_repeat) {
            prepared->shared = ARENA_NEW(&plans->arena, Measurement, 1);
            map_put(&plans->shared, key, prepared->shared);
        }
    }
    VECTOR_PUSH(&plans->steps, step);
    executor->batch.channel->progress->ticks++;
}

void sweep_plans_list(SweepPlans *plans, Executor *executor, const PlanCursor *cursor) {
    clear(plans);
    add_step(plans, executor, cursor);
}

// The threads' records are mixed in cuDNN's log, so a thread cannot tell why cuDNN refused a plan.
// It leaves that plan to the trial, which builds it again.
static void *build_plans(void *context) {
    const PlanThread *builder = context;
    Queue *queue = builder->queue;
    const Executor *executor = queue->executor;
    Library library = library_for_thread(&executor->library);
    void *handle = *builder->handle;
    if (cudaSetDevice(executor->options->device) != cudaSuccess ||
        (handle == NULL && library.create(&handle) != 0)) {
        return NULL;
    }
    *builder->handle = handle;
    for (size_t i = queue->next++; i < queue->tasks.count; i = queue->next++) {
        const Task *task = &queue->tasks.items[i];
        const EngineChoice *choice = &task->step->choices.items[task->choice];
        ExecutionPlan *built = execution_plan_build(
            &library, handle,
            &(PlanRequest){task->step->recipe,
                           .config = choice->is_logged ? NULL : &choice->config});
        if (built->plan != NULL) {
            built->backend.library = (Library *)&executor->library;
            task->step->prepared[task->choice].plan = built;
        } else {
            execution_plan_free(built);
        }
        executor->batch.channel->progress->ticks++;
    }
    map_free(&library.symbols);
    return NULL;
}

static size_t count_builders(void) {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return count < MOST_BUILDERS ? (size_t)count : MOST_BUILDERS;
}

static void run_builders(SweepPlans *plans, Queue *queue) {
    PlanThread builders[MOST_BUILDERS];
    size_t started = 0;
    for (size_t wanted = count_builders(); started < wanted && started < queue->tasks.count;
         started++) {
        PlanThread *builder = &builders[started];
        *builder = (PlanThread){queue, .handle = &plans->handles[started]};
        if (pthread_create(&builder->thread, NULL, build_plans, builder) != 0) {
            break;
        }
    }
    while (started > 0) {
        pthread_join(builders[--started].thread, NULL);
    }
}

void sweep_plans_build_ahead(SweepPlans *plans, Executor *executor, Plan *plan, uint64_t offset) {
    clear(plans);
    PlanCursor cursor = {.next = offset};
    while (plans->steps.count < STEPS_AHEAD && plan_next(plan, &cursor)) {
        if (sweep_kind_of(plan, &cursor.step) == SWEEP_ENGINES) {
            add_step(plans, executor, &cursor);
        }
    }
    VECTOR_FREE(&cursor.addresses);
    Queue queue = {.executor = executor};
    for (size_t i = 0; i < plans->steps.count; i++) {
        StepPlans *step = &plans->steps.items[i];
        for (size_t choice = 0; choice < step->choices.count; choice++) {
            if (!step->prepared[choice].is_repeat && !step->choices.items[choice].is_left_out) {
                VECTOR_PUSH(&queue.tasks, ((Task){step, choice}));
            }
        }
    }
    run_builders(plans, &queue);
    VECTOR_FREE(&queue.tasks);
    // The refusals that the threads have met are not the reason for any later one.
    own_log_take(&executor->library.log, NULL, &(Error){""});
}
