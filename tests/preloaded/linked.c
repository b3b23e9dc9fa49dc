// Links to cuDNN. It is built both as a program and as a library that is opened at run time.
#include <stddef.h>

int cudnnCreateTensorDescriptor(void **descriptor);
int cudnnSetTensor4dDescriptor(void *descriptor, int format, int type, int n, int c, int h, int w);
int cudnnCreateDropoutDescriptor(void **descriptor);
int cudnnSetDropoutDescriptor(void *descriptor, void *handle, float share, void *states,
                              size_t bytes, unsigned long long seed);

int main(void) {
    void *tensor = NULL;
    void *dropout = NULL;
    cudnnCreateTensorDescriptor(&tensor);
    cudnnCreateDropoutDescriptor(&dropout);
    cudnnSetDropoutDescriptor(dropout, NULL, 0.25F, NULL, 0, 1ULL << 40);
    return cudnnSetTensor4dDescriptor(tensor, 0, 0, 2, 3, 4, -5) != 0 ? 0 : 1;
}
