/* The counted interpreter's side of the tool, loaded through ctypes. See worker/meters.py. */
#include <stdint.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "valgrind.h"

void icount_mark(uint64_t allowance) {
    VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('I', 'C'), allowance, 0, 0, 0, 0);
}

static int64_t microseconds(struct timeval time) { return time.tv_sec * 1000000LL + time.tv_usec; }

/* Fork once per byte from `control`, and answer with how the child ended. Returns only in a child. */
void icount_fork_on_request(int control) {
    char request;
    if (write(control, "r", 1) != 1) _exit(1);
    while (read(control, &request, 1) == 1) {
        int status;
        struct rusage usage;
        pid_t child = fork();
        if (child == 0) return;
        if (child < 0 || wait4(child, &status, 0, &usage) < 0) break;
        int64_t ending[] = {status, microseconds(usage.ru_utime) + microseconds(usage.ru_stime), usage.ru_maxrss};
        if (write(control, ending, sizeof ending) != sizeof ending) break;
    }
    _exit(0);
}
