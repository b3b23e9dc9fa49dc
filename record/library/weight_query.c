// PyTorch asks for each weight of an RNN a hundred times in a row, which makes 6,400 calls in a
// step of 3 ms. So this function has an entry point of its own. A call that is exactly the last
// call of the whole process tells nothing new, and is passed on at once.
#include <string.h>

#include "record/library/entry_points.h"
#include "record/library/symbols.h"

enum { WORDS = 10 };

typedef int WeightQuery(uint64_t handle, uint64_t rnn, uint64_t layer, uint64_t size,
                        uint64_t space, uint64_t part, uint64_t matrix, uint64_t matrix_address,
                        uint64_t bias, uint64_t bias_address);

static _Thread_local struct {
    const void *caller; // NULL unless the call succeeded
    uint64_t call_count;
    WeightQuery *real;
    uint64_t words[WORDS];
} last;

__attribute__((noinline)) static int call_with_last_words(const void *caller) {
    CallArguments arguments = {.count = WORDS};
    memcpy(arguments.words, last.words, sizeof last.words);
    last.caller = NULL;
    uint64_t call_count = entry_call_count + 1;
    const Target *target = entry_target(FUNCTION_cudnnGetRNNWeightParams, caller);
    int status = entry_call(target, &arguments);
    if (status == 0 && target != NULL) {
        last.caller = caller;
        last.call_count = call_count;
        last.real = (WeightQuery *)target->real;
        // cuDNN or the program's callback may have called this function meanwhile.
        memcpy(last.words, arguments.words, sizeof last.words);
    }
    return status;
}

// A repeat that fails is made once more, in order to be logged.
EXPORTED WeightQuery cudnnGetRNNWeightParams;
int cudnnGetRNNWeightParams(uint64_t handle, uint64_t rnn, uint64_t layer, uint64_t size,
                            uint64_t space, uint64_t part, uint64_t matrix, uint64_t matrix_address,
                            uint64_t bias, uint64_t bias_address) {
    const void *caller = __builtin_return_address(0);
    const uint64_t *w = last.words;
    if (caller != last.caller || last.call_count != entry_call_count || w[0] != handle ||
        w[1] != rnn || w[2] != layer || w[3] != size || w[4] != space || w[5] != part ||
        w[6] != matrix || w[7] != matrix_address || w[8] != bias || w[9] != bias_address) {
        memcpy(last.words,
               (uint64_t[WORDS]){handle, rnn, layer, size, space, part, matrix, matrix_address,
                                 bias, bias_address},
               sizeof last.words);
    } else if (last.real(handle, rnn, layer, size, space, part, matrix, matrix_address, bias,
                         bias_address) == 0) {
        return 0;
    }
    return call_with_last_words(caller);
}
