#include "record/library/watcher.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/library/flight_results.h"
#include "record/library/symbols.h"

// A program can be killed within milliseconds of seeing a fault.
enum { ALERT_MICROSECONDS = 2000, IDLE_MICROSECONDS = 20000, ALERT_POLLS = 2500 };
// There may be values to write at the end.
enum { MOST_FINISHING_MILLISECONDS = 20000 };

static atomic_bool has_started, has_to_finish, has_finished;
static atomic_int alert_polls;
static _Atomic pid_t owner;
static _Thread_local bool is_watcher;

static void *watch(void *unused) {
    is_watcher = true;
    while (!has_to_finish) {
        bool is_alert = alert_polls > 0;
        alert_polls -= is_alert;
        usleep(is_alert ? ALERT_MICROSECONDS : IDLE_MICROSECONDS);
        flights_poll();
        log_flush(true);
    }
    log_flush(false);
    flights_finish();
    has_finished = true;
    return unused;
}

// This takes no lock, because it may run in a signal handler.
static void wait_for_watcher(void) {
    if (getpid() != owner || is_watcher) {
        return;
    }
    has_to_finish = true;
    for (int i = 0; i < MOST_FINISHING_MILLISECONDS && !has_finished; i++) {
        usleep(1000);
    }
}

// This was registered after CUDA's own handlers, and so runs before them.
static void finish_at_exit(void) {
    wait_for_watcher();
    if (getpid() == owner && has_finished) {
        flights_look_for_fault();
    }
}

// Python's multiprocessing ends a process with _exit, and C++ answers a fault in a destructor with
// abort. Neither runs the handlers of atexit.
static void (*real_exit)(int status);
static void (*real_abort)(void);

__attribute__((constructor)) static void find_endings(void) {
    real_exit = (void (*)(int))real_dlsym()(RTLD_NEXT, "_exit");
    real_abort = (void (*)(void))real_dlsym()(RTLD_NEXT, "abort");
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORTED void _exit(int status) {
    wait_for_watcher();
    if (real_exit == NULL) {
        find_endings();
    }
    real_exit(status);
    __builtin_unreachable();
}

EXPORTED void abort(void) {
    wait_for_watcher();
    if (real_abort == NULL) {
        find_endings();
    }
    real_abort();
    __builtin_unreachable();
}

void watcher_wake(void) {
    atomic_store_explicit(&alert_polls, ALERT_POLLS, memory_order_relaxed);
    if (has_started || atomic_exchange(&has_started, true)) {
        return;
    }
    // The thread must not take a signal that is meant for the program.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, watch, NULL) == 0) {
        owner = getpid();
        pthread_setname_np(thread, "cudnnlog");
        pthread_detach(thread);
        atexit(finish_at_exit);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
