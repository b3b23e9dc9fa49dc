#include "cli/version.h"

#include <sys/wait.h>
#include <unistd.h>

#include "model/calls/call_text.h"
#include "record/driver.h"
#include "replay/cudnn/library.h"
#include "replay/supervisor/supervisor.h"

enum { DRIVER_SECONDS = 20 };

// In a child, since a broken cuDNN ends the process that loads it.
static void write_cudnn(FILE *out) {
    fflush(out);
    pid_t child = fork();
    if (child == 0) {
        Library library = {0};
        Error error;
        own_log_silence();
        if (library_open(&library, NULL, &error)) {
            fprintf(out, "cuDNN:  %s, %s\n", figure_version(library.version).text,
                    text_string(&library.path));
        } else {
            fprintf(out, "cuDNN:  %s\n", error.message);
        }
        fflush(out);
        _exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) {
        fputs("cuDNN:  it crashed while being loaded\n", out);
    }
}

static void write_driver(FILE *out, DriverProbe *probe) {
    static Driver driver;
    if (!driver_probe_take(probe, DRIVER_SECONDS, &driver)) {
        fputs("driver: it does not answer\n", out);
    } else if (driver.cuda == 0) {
        fputs("driver: none is installed\n", out);
    } else {
        fprintf(out, "driver: %s%sfor CUDA up to %d.%d%s\n", driver.version,
                driver.version[0] != '\0' ? ", " : "", driver.cuda / 1000, driver.cuda % 1000 / 10,
                driver.cuda / 1000 < worker_build().cuda / 1000
                    ? ", which is too old for this build to replay"
                    : "");
    }
    for (size_t i = 0; i < driver.gpu_count; i++) {
        Text text = {0};
        device_format(&text, &driver.gpus[i]);
        fprintf(out, "GPU %zu:  %s\n", i, text_string(&text));
        text_free(&text);
    }
}

void version_write(FILE *out) {
    int cuda = worker_build().cuda;
    fputs("cudnnlog " CUDNNLOG_VERSION "\n", out);
    if (cuda > 0) {
        fprintf(out, "replay: built with CUDA %d.%d\n", cuda / 1000, cuda % 1000 / 10);
    } else {
        fprintf(out, "replay: only with --dry-run, because %s\n", worker_build().why_no_cuda);
    }
    fflush(out);
    DriverProbe probe = driver_probe_start();
    write_cudnn(out);
    write_driver(out, &probe);
    driver_probe_stop(&probe);
}
