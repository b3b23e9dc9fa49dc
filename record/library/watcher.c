#include "record/library/watcher.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/library/flights.h"

// A program can abort within milliseconds of seeing a fault.
enum { ALERT_MICROSECONDS = 2000, IDLE_MICROSECONDS = 20000, ALERT_POLLS = 2500 };

static atomic_bool has_started, has_to_stop;
static atomic_int alert_polls;
static pid_t owner;
static pthread_t thread;

static void *watch(void *unused) {
    while (!has_to_stop) {
        bool is_alert = alert_polls > 0;
        alert_polls -= is_alert;
        usleep(is_alert ? ALERT_MICROSECONDS : IDLE_MICROSECONDS);
        flights_poll();
    }
    return unused;
}

// This was registered after CUDA's own handlers, and so runs before them.
static void finish(void) {
    if (getpid() == owner) {
        has_to_stop = true;
        pthread_join(thread, NULL);
        flights_finish();
    }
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
    if (pthread_create(&thread, NULL, watch, NULL) == 0) {
        owner = getpid();
        pthread_setname_np(thread, "cudnnlog");
        atexit(finish);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
