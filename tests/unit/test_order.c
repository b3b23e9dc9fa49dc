// The order in which the processes of one log are replayed.
#include "tests/unit/planned.h"

#define CALL(process)                                                                              \
    "I! CuDNN (v91900) function cudnnCreateTensorDescriptor() called:\n" TRAILER(process)
#define REFUSAL(process)                                                                           \
    "I! CuDNN (v91900) function cudnnGetErrorString() called:\n"                                   \
    "i!     status: type=cudnnStatus_t; val=CUDNN_STATUS_BAD_PARAM (2000);\n" TRAILER(process)
#define TRAILER(process)                                                                           \
    "i! Time: 2026-01-02T03:04:05.000006 (0d+0h+0m+0s since start)\n"                              \
    "i! Process=" #process "; Thread=1; GPU=NULL; Handle=NULL; StreamId=NULL.\n\n"

static void assert_order(const char *log, const char *numbers) {
    Planned planned = {.plan.job = &planned.job};
    job_read_bytes(&planned.job, "log", slice_of(log),
                   (JobVisitor){&planned.plan, .on_call = plan_add_call});
    plan_finish(&planned.plan);
    Text order = {0};
    PlanCursor cursor = {0};
    while (plan_next(&planned.plan, &cursor)) {
        text_printf(&order, "%d", (int)cursor.step.place.number);
    }
    assert_string_equal(text_string(&order), numbers);
    text_free(&order);
    VECTOR_FREE(&cursor.addresses);
    planned_free(&planned);
}

TEST(interleaved_processes_come_apart) {
    assert_order(CALL(7) CALL(8) CALL(9) CALL(7) CALL(8), "14253");
}

TEST(the_process_of_the_first_failure_goes_first) {
    assert_order(CALL(7) CALL(8) REFUSAL(8) CALL(7) REFUSAL(7), "214");
}

TEST(processes_that_are_apart_keep_their_order) {
    assert_order(CALL(7) CALL(7) CALL(8) REFUSAL(8), "123");
}
