#include "model/sources/described_call.h"

#include <stdio.h>

DescribedCall *descriptions_add(Descriptions *descriptions, const DescribedCall *call) {
    DescribedCall *kept = ARENA_NEW(descriptions->arena, DescribedCall, 1);
    *kept = *call;
    VECTOR_PUSH(&descriptions->calls, kept);
    return kept;
}

void descriptions_add_directions(Descriptions *descriptions, DescribedCall call,
                                 const GivenValues *const given[DIRECTIONS],
                                 const char *const functions[DIRECTIONS], int likeliest) {
    static const int orders[DIRECTIONS][DIRECTIONS] = {{0, 1, 2}, {1, 2, 0}, {2, 1, 0}};
    call.origin = ORIGIN_MESSAGE_WITHOUT_DIRECTION;
    call.report.doubt = arena_printf(
        descriptions->arena, "The message does not say which of the three directions failed.%s%s%s",
        likeliest > 0    ? " The traceback is of a backward pass, so the gradients come first."
        : likeliest == 0 ? " The traceback is of a forward pass, so that comes first."
                         : "",
        call.report.doubt != NULL ? " " : "", call.report.doubt != NULL ? call.report.doubt : "");
    for (int i = 0; i < DIRECTIONS; i++) {
        int direction = orders[likeliest > 0 ? likeliest : 0][i];
        call.function = functions[direction];
        call.given = given[direction];
        descriptions_add(descriptions, &call);
    }
}

int direction_in_text(Slice text) {
    static const struct {
        const char *sign;
        int direction;
    } signs[] = {
        // This is in the snippet that PyTorch prints with every such message.
        {"out.backward(torch.randn_like(out))", -1},
        {"BackpropFilter", 2},
        {"BackpropInput", 1},
        {"backward(", 1},
        {"gradient_tape/", 1},
        {"in _conv_forward", 0},
        {"return F.conv", 0},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (slice_find(text, signs[i].sign) != NULL) {
            return signs[i].direction;
        }
    }
    return -1;
}

void described_call_set_status(DescribedCall *call, Slice status) {
    snprintf(call->status, sizeof call->status, "%.*s", SLICE_ARGS(status));
}

void described_call_fill(const DescribedCall *described, FunctionNames *names, Call *call) {
    const Function *function = function_of_record(names, slice_of(described->function), (Slice){0});
    call_clear(call);
    call->place = (CallPlace){.line = described->line, .function = function};
    call->origin = described->origin;
    call->given = described->given;
    call->report = &described->report;
    call->version = described->version;
    call_add_part(call, PART_ARGUMENTS, function, &(Record){.line = described->line});
    call_offer_status(call, STATUS_FROM_MESSAGE, slice_of(described->status),
                      described->status_line != 0 ? described->status_line : described->line);
}
