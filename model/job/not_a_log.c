#include "model/job/not_a_log.h"

#include "base/memory.h"

const char *not_a_log_by_start(Slice start) {
    static const struct {
        const char *magic, *what;
    } kinds[] = {
        {"PK\3\4", "is a checkpoint, a package or an office document; ask for the log as text"},
        {"7z\xbc\xaf", "is a 7-Zip archive; unpack the log from it first"},
        {"Rar!\x1a", "is a RAR archive; unpack the log from it first"},
        {"\x1f\x8b", "is compressed more than twice; unpack it first"},
        {"%PDF-", "is a PDF; ask for the log as text"},
        {"\x89PNG", "is a picture; ask for the log as text"},
        {"\xff\xd8\xff", "is a picture; ask for the log as text"},
        {"\x7f"
         "ELF",
         "is a program or a core dump"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_starts_with(start, kinds[i].magic)) {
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
        {"[cudnn_frontend] INFO",
         "is a cudnn-frontend log (CUDNN_FRONTEND_LOG_INFO) without a graph"},
        {"CUDNN_STATUS_",
         "mentions a cuDNN status but describes no call (summary explains an error message)"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_find(line, kinds[i].sign) != NULL) {
            return kinds[i].what;
        }
    }
    return NULL;
}
