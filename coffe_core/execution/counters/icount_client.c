/* The counted interpreter's side of the tool, loaded through ctypes. See worker/meters.py. */
#include <stdint.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "icount_requests.h"
#include "valgrind.h"

int write_answer(int report, void *value, int shape);

static int64_t microseconds(struct timeval time) { return time.tv_sec * 1000000LL + time.tv_usec; }

void icount_start(uint64_t cap) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    VALGRIND_DO_CLIENT_REQUEST_STMT(ICOUNT_START, cap, microseconds(usage.ru_utime), 0, 0, 0);
}

void icount_lap(void) { VALGRIND_DO_CLIENT_REQUEST_STMT(ICOUNT_LAP, 0, 0, 0, 0, 0); }

/* The only way to stop the meter. Whoever calls it, it either ends the process or takes the stop back. */
void icount_hand_in(int report, void *value, int shape) {
    VALGRIND_DO_CLIENT_REQUEST_STMT(ICOUNT_STOP, 0, 0, 0, 0, 0);
    if (write_answer(report, value, shape)) _exit(0);
    VALGRIND_DO_CLIENT_REQUEST_STMT(ICOUNT_RESUME, 0, 0, 0, 0, 0);
}

/* Fork once per byte from `control`, and answer with how the child ended. Returns only in a child. */
void icount_fork_on_request(int control) {
    char request;
    VALGRIND_DO_CLIENT_REQUEST_STMT(ICOUNT_HELLO, 0, 0, 0, 0, 0);
    if (write(control, "r", 1) != 1) _exit(1);
    while (read(control, &request, 1) == 1) {
        int status;
        struct rusage usage;
        pid_t child = fork();
        if (child == 0) return;
        if (child < 0 || wait4(child, &status, 0, &usage) < 0) break;
        int64_t ending[] = {status, microseconds(usage.ru_utime), microseconds(usage.ru_stime), usage.ru_maxrss};
        if (write(control, ending, sizeof ending) != sizeof ending) break;
    }
    _exit(0);
}
