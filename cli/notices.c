#include "cli/notices.h"

__asm__(".pushsection .rodata\nnotices:\n.incbin \"" NOTICES "\"\n.byte 0\n.popsection");
extern const char notices[] __attribute__((visibility("hidden")));

void notices_write(FILE *out) {
    fputs(notices, out);
}
