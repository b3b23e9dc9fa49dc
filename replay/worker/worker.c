// The child process of a replay: opens cuDNN and the GPU, and makes the steps.
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

#include "kernels/delay.h"
#include "replay/supervisor/supervisor.h"
#include "replay/supervisor/unsupported.h"
#include "replay/worker/kernel_trace.h"
#include "replay/worker/step.h"
#include "replay/worker/sweep.h"

static bool find_gpu(int index, Error *error) {
    int driver = 0;
    int count = 0;
    cudaDriverGetVersion(&driver);
    cudaError_t result = cudaGetDeviceCount(&count);
    if (driver == 0) {
        return FAIL(error, "there is no GPU to replay on: no NVIDIA driver is installed");
    }
    if (result == cudaErrorInsufficientDriver) {
        return fail_for_old_driver(driver, CUDART_VERSION, error);
    }
    if (result != cudaSuccess) {
        return FAIL(error, "there is no GPU to replay on: %s", cudaGetErrorString(result));
    }
    return index < count || FAIL(error,
                                 "there is no GPU %d to replay on: this machine has %d, "
                                 "numbered from 0",
                                 index, count);
}

static bool open_gpu(int index, Device *device, Error *error) {
    struct cudaDeviceProp properties;
    cudaError_t result = cudaSetDevice(index);
    result = result == cudaSuccess ? cudaFree(NULL) : result;
    result = result == cudaSuccess ? cudaGetDeviceProperties(&properties, index) : result;
    if (result != cudaSuccess) {
        return FAIL(error, "GPU %d cannot be opened: %s", index, cudaGetErrorString(result));
    }
    int driver = 0;
    cudaDriverGetVersion(&driver);
    *device = (Device){
        .capability = properties.major * 100 + properties.minor * 10,
        .multiprocessors = properties.multiProcessorCount,
        .driver = driver,
        .memory = properties.totalGlobalMem,
    };
    snprintf(device->name, sizeof device->name, "%.127s", properties.name);
    result = (cudaError_t)delay_load_kernel();
    return result == cudaSuccess ||
           fail_for_missing_kernels(device->name, (int)device->capability, CUDART_VERSION,
                                    cudaGetErrorString(result), error);
}

static bool start(Executor *executor, Error *error) {
    const ReplayOptions *options = executor->options;
    Library *library = &executor->library;
    own_log_connect(&library->log, options->verify || options->relog >= 0);
    Error no_gpu;
    bool has_library = library_open(library, options->cudnn, error);
    if (!find_gpu(options->device, &no_gpu)) {
        return FAIL(error, "%s%s%s", no_gpu.message, has_library ? "" : "\nAlso, ",
                    has_library ? "" : error->message);
    }
    if (!has_library ||
        (options->list_kernels && !kernel_trace_start(text_string(&library->path), error))) {
        return false;
    }
    Machine *machine = &executor->machine;
    machine->version = library->version;
    snprintf(machine->library, sizeof machine->library, "%s", text_string(&library->path));
    return open_gpu(options->device, &machine->device, error);
}

// Formatting this with snprintf would take longer than most set-up calls do.
static void push_nvtx_range(const CallPlace *place) {
    static Text name;
    text_clear(&name);
    text_add(&name, "call ");
    text_add_count(&name, place->number);
    text_add(&name, " ");
    text_add(&name, place->function->name);
    nvtxRangePushA(name.data);
}

static void make_step(Executor *executor, SweepPlans *sweep_plans, Plan *plan,
                      const PlanCursor *cursor) {
    const Channel *channel = executor->batch.channel;
    push_nvtx_range(&cursor->step.place);
    batch_begin_step(&executor->batch, cursor->offset);
    if (channel->trials_done == 0 || cursor->offset != channel->start) {
        Attempt attempt = {0};
        step_make(executor, cursor, &attempt);
        batch_end_step(&executor->batch, &attempt, cursor->next);
    }
    if (executor->options->sweep) {
        pressure_lift(&executor->memory.pressure);
        sweep_step(executor, sweep_plans, plan, cursor);
    }
    nvtxRangePop();
}

void worker_main(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    // A value that the user has set stays, so that it can be tried.
    if (plan_tf32_override(plan) != NULL) {
        setenv("NVIDIA_TF32_OVERRIDE", plan_tf32_override(plan), false);
    }
    Executor executor = {
        .options = options,
        .library.log = {channel->own_log, options->relog, &channel->progress->own_log_read},
        .batch = {channel, .waits_for_every_step = options->list_kernels || options->verify ||
                                                   options_need_real_data(options) ||
                                                   options->bench || options->repeat > 1 ||
                                                   options->limits_memory},
        .scheduler.options = options,
        .memory = {options->check || options->sweep, .filler.values = &options->values},
    };
    executor.handles.library = &executor.library;
    Error error;
    if (!start(&executor, &error)) {
        channel_send_text(channel, MESSAGE_UNAVAILABLE, error.message);
        return;
    }
    channel_send(channel, MESSAGE_READY, &executor.machine, sizeof executor.machine);

    SweepPlans sweep_plans = {.steps_to_sweep = options->sweep ? sweep_count_steps(plan) : 0};
    PlanCursor cursor = {.next = channel->start};
    while (plan_next(plan, &cursor)) {
        if (cursor.step.recipe->skip_reason != NULL || step_is_folded(plan, &cursor.step)) {
            continue;
        }
        make_step(&executor, &sweep_plans, plan, &cursor);
    }
    if (plan->failed) {
        channel_send_text(channel, MESSAGE_BROKEN, plan->error.message);
    } else {
        batch_finish(&executor.batch);
    }
}

WorkerBuild worker_build(void) {
    return (WorkerBuild){.cuda = CUDART_VERSION};
}
