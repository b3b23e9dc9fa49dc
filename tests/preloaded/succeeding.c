// Without a GPU, cuDNN logs a computing call and then refuses it. This library passes such calls on
// and reports success, so that they can repeat. It fails with $FAIL_AT as the number of the call.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#define WORDS                                                                                      \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g,            \
        uint64_t h, uint64_t i, uint64_t j, uint64_t k, uint64_t l, uint64_t m, uint64_t n,        \
        uint64_t o, uint64_t p, uint64_t q, uint64_t r, uint64_t s, uint64_t t
typedef int Function(WORDS);

static int status_of_call(int status) {
    static _Atomic long calls;
    const char *failing = getenv("FAIL_AT");
    return failing != NULL && ++calls == strtol(failing, NULL, 10) ? status : 0;
}

#define SUCCEEDING(name)                                                                           \
    Function name;                                                                                 \
    int name(WORDS) {                                                                              \
        Function *real = (Function *)dlsym(RTLD_NEXT, #name);                                      \
        return status_of_call(real(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t));   \
    }

SUCCEEDING(cudnnAddTensor)
SUCCEEDING(cudnnActivationForward)
SUCCEEDING(cudnnConvolutionForward)
SUCCEEDING(cudnnRNNForward)
SUCCEEDING(cudnnBackendExecute)

// This calls the function as a program that links to cuDNN does, which ctypes cannot.
Function cudnnGetRNNWeightParams, linked_weight_query;
int linked_weight_query(WORDS) {
    return cudnnGetRNNWeightParams(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t);
}
