#include "record/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

bool program_hold_signals(Program *program, Error *error) {
    static const int left_alone[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t held;
    sigfillset(&held);
    for (size_t i = 0; i < COUNT_OF(left_alone); i++) {
        sigdelset(&held, left_alone[i]);
    }
    // If SIGCHLD were ignored, waitpid could not give the program's status.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &program->child_action_before);
    sigprocmask(SIG_BLOCK, &held, &program->mask_before);
    program->signals = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    return program->signals >= 0 || FAIL(error, "cannot watch for signals: %s", strerror(errno));
}

unsigned long long program_file_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur
                                                                                   : 0;
}

static void become_program(const Program *program, char *const *words,
                           const char *const *variables) {
    for (; *variables != NULL; variables++) {
        if (strchr(*variables, '=') != NULL) {
            putenv((char *)*variables);
        } else {
            unsetenv(*variables);
        }
    }
    // Holes count towards the limit on a file's size, and the program must not be killed because
    // its log reaches that limit.
    if (program_file_size_limit() > 0) {
        signal(SIGXFSZ, SIG_IGN);
    }
    sigaction(SIGCHLD, &program->child_action_before, NULL);
    sigprocmask(SIG_SETMASK, &program->mask_before, NULL);
    execvp(words[0], words);
}

int program_start(Program *program, char *const *words, const char *const *variables,
                  Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || (program->id = fork()) < 0) {
        error_format(error, "cannot start a process: %s", strerror(errno));
        return RECORDER_FAILED;
    }
    int cause = 0;
    if (program->id == 0) {
        become_program(program, words, variables);
        cause = errno;
        _exit(write(ends[1], &cause, sizeof cause) > 0 ? PROGRAM_NOT_RUNNABLE : RECORDER_FAILED);
    }
    close(ends[1]);
    bool started = read(ends[0], &cause, sizeof cause) == 0;
    close(ends[0]);
    if (started) {
        return 0;
    }
    waitpid(program->id, NULL, 0);
    error_format(error, "cannot run %s: %s", words[0], strerror(cause));
    return cause == ENOENT ? PROGRAM_NOT_FOUND : PROGRAM_NOT_RUNNABLE;
}

// The terminal sends its signals to the whole process group, so the program has received them too.
// There are two exceptions: the program may have left the group, as timeout(1) does, and SIGHUP may
// go only to the leader of the session.
static bool is_for_the_program(const Program *program, const struct signalfd_siginfo *signal) {
    pid_t sender = (pid_t)signal->ssi_pid;
    if (signal->ssi_code > 0) {
        uint32_t number = signal->ssi_signo;
        bool of_terminal =
            number == SIGINT || number == SIGQUIT || number == SIGHUP || number == SIGWINCH;
        return (of_terminal && getpgid(program->id) != getpgrp()) ||
               (number == SIGHUP && getsid(0) == getpid());
    }
    return sender != getpid() && sender != program->id;
}

void program_attend(Program *program) {
    struct signalfd_siginfo signal;
    while (read(program->signals, &signal, sizeof signal) == sizeof signal) {
        if (!program->ended && is_for_the_program(program, &signal)) {
            kill(program->id, (int)signal.ssi_signo);
        }
    }
    program->ended = program->ended || waitpid(program->id, &program->status, WNOHANG) > 0;
}

int program_imitate_end(const Program *program) {
    if (!WIFSIGNALED(program->status)) {
        return WEXITSTATUS(program->status);
    }
    int number = WTERMSIG(program->status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + number;
}
