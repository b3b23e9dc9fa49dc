#include "record/driver.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

// These are values of the driver API's CUdevice_attribute.
enum { MULTIPROCESSOR_COUNT = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

// The library's real name ends in the driver's version.
static void read_version(void *module, Driver *driver) {
    struct link_map *loaded = NULL;
    char *path =
        dlinfo(module, RTLD_DI_LINKMAP, &loaded) == 0 ? realpath(loaded->l_name, NULL) : NULL;
    Slice name = slice_of(path != NULL ? basename(path) : "");
    if (slice_take(&name, "libcuda.so.") && name.size > strlen("1.1")) {
        snprintf(driver->version, sizeof driver->version, "%.*s", SLICE_ARGS(name));
    }
    free(path);
}

static void ask_driver(Driver *driver) {
    void *module = dlopen("libcuda.so.1", RTLD_LAZY);
    if (module == NULL) {
        return;
    }
    int (*get_version)(int *) = (int (*)(int *))dlsym(module, "cuDriverGetVersion");
    int (*start)(unsigned) = (int (*)(unsigned))dlsym(module, "cuInit");
    int (*get_device)(int *, int) = (int (*)(int *, int))dlsym(module, "cuDeviceGet");
    int (*get_name)(char *, int, int) = (int (*)(char *, int, int))dlsym(module, "cuDeviceGetName");
    int (*get_memory)(size_t *, int) = (int (*)(size_t *, int))dlsym(module, "cuDeviceTotalMem_v2");
    int (*get)(int *, int, int) = (int (*)(int *, int, int))dlsym(module, "cuDeviceGetAttribute");
    read_version(module, driver);
    if (get_version(&driver->cuda) != 0 || start(0) != 0) {
        return;
    }
    for (int device = 0;
         driver->gpu_count < MOST_GPUS && get_device(&device, (int)driver->gpu_count) == 0;) {
        Device *gpu = &driver->gpus[driver->gpu_count];
        int major = 0;
        int minor = 0;
        int multiprocessors = 0;
        if (get_name(gpu->name, sizeof gpu->name, device) != 0 ||
            get_memory(&gpu->memory, device) != 0 || get(&major, CAPABILITY_MAJOR, device) != 0 ||
            get(&minor, CAPABILITY_MINOR, device) != 0 ||
            get(&multiprocessors, MULTIPROCESSOR_COUNT, device) != 0) {
            return;
        }
        gpu->capability = major * 100 + minor * 10;
        gpu->multiprocessors = multiprocessors;
        gpu->driver = driver->cuda;
        driver->gpu_count++;
    }
}

DriverProbe driver_probe_start(void) {
    Driver *answer =
        mmap(NULL, sizeof *answer, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answer == MAP_FAILED) {
        return (DriverProbe){0};
    }
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ask_driver(answer);
        _exit(0);
    }
    return (DriverProbe){child > 0 ? child : 0, answer};
}

bool driver_probe_take(DriverProbe *probe, double seconds, Driver *driver) {
    double deadline = clock_seconds() + seconds;
    while (probe->child != 0) {
        if (waitpid(probe->child, NULL, WNOHANG) != 0) {
            probe->child = 0;
            *driver = *probe->answer;
            return true;
        }
        if (clock_seconds() >= deadline) {
            break;
        }
        usleep(2000);
    }
    return false;
}

void driver_probe_stop(DriverProbe *probe) {
    if (probe->child != 0) {
        kill(probe->child, SIGKILL);
    }
    if (probe->answer != NULL) {
        munmap(probe->answer, sizeof *probe->answer);
    }
}
