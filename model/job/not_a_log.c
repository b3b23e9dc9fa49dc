#include "model/job/not_a_log.h"

#include "base/memory.h"

const char *not_a_log_by_start(Slice start) {
    static const struct {
        size_t offset;
        const char *magic, *what;
    } kinds[] = {
        {0, "PK\3\4", "is a zip archive or an office document; unpack the log from it first"},
        {257, "ustar", "is a tar archive; unpack it first, and name the folder"},
        {0,
         "\xfd"
         "7zXZ",
         "is packed with xz; pipe it in through xzcat, and name - as the log"},
        {0, "BZh91AY", "is packed with bzip2; pipe it in through bzcat, and name - as the log"},
        {0, "7z\xbc\xaf", "is a 7-Zip archive; unpack the log from it first"},
        {0, "Rar!\x1a", "is a RAR archive; unpack the log from it first"},
        {0, "\x1f\x8b", "is packed twice; pipe it in unpacked once, and name - as the log"},
        {0, "%PDF-", "is a PDF; ask for the log as text"},
        {0, "\x89PNG", "is a picture; ask for the log as text"},
        {0, "\xff\xd8\xff", "is a picture; ask for the log as text"},
        {0,
         "\x7f"
         "ELF",
         "is a program or a core dump"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (start.size > kinds[i].offset &&
            slice_starts_with(slice_skip(start, kinds[i].offset), kinds[i].magic)) {
            return kinds[i].what;
        }
    }
    return start.size == 0 ? "is empty: the program may not have reached cuDNN, or logging was off"
                           : NULL;
}

const char *not_a_log_by_line(Slice line) {
    static const struct {
        const char *sign, *what;
    } kinds[] = {
        {"! cuBLAS (v", "is a cuBLAS log, and holds no cuDNN record"},
        {"][cublasLt][", "is a cuBLASLt log, and holds no cuDNN record"},
        {"[cudnn_frontend]", "is a cudnn-frontend log (CUDNN_FRONTEND_LOG_INFO), not cuDNN's own"},
        {"CUDNN_STATUS_",
         "names a cuDNN error, but holds neither a record nor PyTorch's ConvolutionParams"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_find(line, kinds[i].sign) != NULL) {
            return kinds[i].what;
        }
    }
    return NULL;
}
