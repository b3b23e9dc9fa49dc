// A thread that logs what the GPU has finished, and flushes the log, so that the program never has
// to wait for it.
#pragma once

// Starts the thread unless it runs, and keeps it alert for a while.
void watcher_wake(void);
