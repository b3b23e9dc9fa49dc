// Preloaded, this tells PyTorch that it has cuDNN 9.19, so that it builds that version's graphs for
// any cuDNN. Other callers get the true version.
#include <dlfcn.h>
#include <string.h>

size_t cudnnGetVersion(void);

size_t cudnnGetVersion(void) {
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) != 0 &&
        strstr(caller.dli_fname, "libtorch") != NULL) {
        return 91900;
    }
    size_t (*real)(void) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "cudnnGetVersion");
    return real();
}
