// Prints the cuDNN that the environment's variables lead to, if there is one.
#include <stdio.h>

#include "replay/cudnn/locate.h"

int main(void) {
    Text path = {0};
    if (locate_cudnn_in_environment(&path)) {
        puts(text_string(&path));
    }
    text_free(&path);
    return 0;
}
