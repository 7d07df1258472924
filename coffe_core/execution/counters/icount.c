/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A Valgrind tool that only counts guest instructions. It links Valgrind's core, so its files are under
 * the GNU General Public License, version 2 or (at your option) any later version.
 *
 * Valgrind translates a few instructions at a time, and most of a long run would go into passing from one such
 * block to the next. So hot paths are found (icount_paths.c) and joined into traces (icount_splice.c). That changes
 * no count. `--sample-every=0` turns it off, so that the tests can compare.
 *
 * An interpreter runs as a zygote, and each of its forks asks for its count to start. A compiled program is counted
 * from its first instruction, under `--whole-process=CAP`.
 *
 * It writes a ledger to Valgrind's log. Besides the lines that worker/meters.py lists, that has:
 *   end N         the reading when the run's process ended
 *   translated N  the blocks translated since the start, which takes time and no instructions
 *   limit         the cap was reached, and the process was ended
 *   fork          the run, or a process below it, forked
 *   child N       such a process ended after N instructions
 *   exec          the run started another program, whose instructions we cannot see
 *   refused       it asked for a second start, or reached for the log
 */
#include "icount.h"
#include "icount_requests.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_clreq.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"
#include "pub_tool_vkiscnums.h"

enum { ZYGOTE, RUN };
enum { GIVEN_LOG = 3 }; /* As worker/executables.py passes it. */

Int shadow_offset;
static ULong count, limit, stopped_at, translations;
static Int generation = ZYGOTE;
static Bool has_started;
static Long whole_process_cap;
extern Int VG_(fd_hard_limit); /* From here up, descriptors are Valgrind's own. */

ULong instructions_so_far(void) { return count; }

/* The first request comes from our library, in the zygote. One from anywhere else does nothing, as on a real
 * processor: Valgrind's own requests can run code uncounted, and print to the log. */
static Bool may_ask(Addr address) {
    static Addr first, last;
    if (whole_process_cap) return False;
    const NSegment *segment = first ? NULL : VG_(am_find_nsegment)(address);
    if (segment) first = segment->start, last = segment->end;
    return first <= address && address <= last;
}

static void add_counted(IRSB *out, const IRSB *in) {
    ULong done = 0, reported = -1;
    for (Int i = 0; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        if (statement->tag == Ist_IMark) done++;
        if (statement->tag == Ist_Exit && done != reported) report_done(out, reported = done);
        addStmtToIRSB(out, statement);
    }
    if (done != reported) report_done(out, done);
}

/* A translation says before each exit how far it got, and the next one adds that up. So the count of a process
 * that faults is off by up to one translation, a few hundred instructions. */
static IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *arch, IRType guest, IRType host) {
    if (in->jumpkind == Ijk_ClientReq && !may_ask(closure->nraddr)) in->jumpkind = Ijk_Boring;
    if (whole_process_cap) fix_chance_in_block(in);
    IRSB *out = deepCopyIRSBExceptStmts(in);
    translations++;
    shadow_offset = layout->total_sizeB;
    if (is_detour(closure->nraddr)) {
        out->next = assign(out, IRExpr_Get(TALLY(target), Ity_I64));
        out->jumpkind = Ijk_Boring;
        return out;
    }
    IRExpr *last = assign(out, IRExpr_Get(TALLY(last), Ity_I64));
    IRExpr *counted = assign(out, IRExpr_Get(TALLY(counted), Ity_I64));
    addStmtToIRSB(out, IRStmt_Put(TALLY(counted), binary(out, Iop_Add64, counted, last)));
    const Block *head = enter_block(out, last, in, closure, extents);
    if (head) splice(out, head, layout);
    else add_counted(out, in);
    return out;
}

static Tally collect(ThreadId thread) {
    Tally tally;
    VG_(get_shadow_regs_area)(thread, (UChar *)&tally, 1, 0, sizeof tally);
    count += tally.counted + tally.last;
    tally.counted = tally.last = 0;
    VG_(set_shadow_regs_area)(thread, 1, 0, sizeof tally, (UChar *)&tally);
    return tally;
}

static void after_client_code(ThreadId thread, ULong blocks) {
    Tally tally = collect(thread);
    look_for_a_hot_path(count, tally.position);
}

/* The signal's frame saves the shadow registers, and what they hold then would be counted again on return. */
static void before_signal(ThreadId thread, Int number, Bool on_other_stack) { collect(thread); }

static Bool take_request(ThreadId thread, UWord *arguments, UWord *result) {
    if (!VG_IS_TOOL_USERREQ('I', 'C', arguments[0])) return False;
    *result = 0;
    if (generation != RUN) return True;
    if (arguments[0] == ICOUNT_START && has_started) {
        VG_(printf)("refused\n");
    } else if (arguments[0] == ICOUNT_START) {
        has_started = True, limit = count + arguments[1], translations = 0;
        VG_(printf)("used %lu\nstart %llu\n", arguments[2], count);
    }
    if (arguments[0] == ICOUNT_LAP) VG_(printf)("lap %llu\n", count);
    if (arguments[0] == ICOUNT_STOP) stopped_at = count;
    if (arguments[0] == ICOUNT_RESUME) stopped_at = 0;
    return True;
}

/* Called once per scheduler time slice, so the limit costs nothing in the hot path. */
static void check_limit(ThreadId thread, ULong blocks) {
    if (limit && count > limit && !stopped_at) {
        VG_(printf)("limit\n");
        VG_(exit)(1);
    }
}

static void before_first_instruction(ThreadId thread) {
    if (hides_host && thread == 1) hide_host_on_stack(thread);
}

static void before_fork(ThreadId thread) {
    if (generation >= RUN) VG_(printf)("fork\n");
}

static void in_new_process(ThreadId thread) {
    generation++;
    if (limit) limit = limit > count ? limit - count : 1;
    count = translations = 0;
}

/* Valgrind refuses to write to its log or close it. It does not see these other ways to copy it or send on it. */
static Bool reaches_for_the_log(UInt number, const UWord *arguments) {
    enum { PIDFD_GETFD = 438 };
    switch (number) {
    case __NR_sendmsg: case __NR_sendmmsg: case PIDFD_GETFD: /* These can pass any descriptor on. */
        return True;
#ifdef __NR_dup2
    case __NR_dup2:
#endif
    case __NR_dup: case __NR_dup3: case __NR_fcntl: case __NR_ioctl: case __NR_sendto: case __NR_sendfile:
    case __NR_shutdown: case __NR_setsockopt: case __NR_pwritev2:
        return (Int)arguments[0] >= VG_(fd_hard_limit);
    case __NR_splice:
        return (Int)arguments[2] >= VG_(fd_hard_limit);
    }
    return False;
}

static void before_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count) {
    if (number == __NR_execve || number == __NR_execveat) VG_(printf)("exec\n");
    if (generation >= RUN && reaches_for_the_log(number, arguments)) VG_(printf)("refused\n");
}

static void after_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count, SysRes result) {
    if (sr_isError(result)) return;
    if (hides_host) hide_host_in_answer(thread, number, arguments, sr_Res(result));
    if (whole_process_cap) fix_chance_in_answer(thread, number, arguments, sr_Res(result));
}

static void finish(Int status) {
    if (generation == RUN && stopped_at) VG_(printf)("stop %llu\n", stopped_at);
    if (generation == RUN) VG_(printf)("end %llu\n", count);
    if (generation > RUN) VG_(printf)("child %llu\n", count);
    if (generation >= RUN) VG_(printf)("translated %llu\n", translations);
    if (VG_(clo_verbosity)) VG_(printf)("instructions %llu\ntraces %llu\n", count, traces_built);
}

static Bool take_option(const HChar *option) {
    return VG_INT_CLO(option, "--sample-every", sampling_interval) || VG_BOOL_CLO(option, "--hide-host", hides_host) ||
           VG_INT_CLO(option, "--whole-process", whole_process_cap);
}

static void after_options(void) {
    if (!whole_process_cap) return;
    VG_(close)(GIVEN_LOG); /* Valgrind has made a copy that the program cannot write to. */
    generation = RUN, limit = whole_process_cap;
    VG_(printf)("used 0\nstart 0\n");
}

static void print_usage(void) {
    VG_(printf)("    --sample-every=N    instructions between looks for hot paths; 0 for no traces\n");
    VG_(printf)("    --hide-host=no|yes  give the same answers about files and the kernel on every machine\n");
    VG_(printf)("    --whole-process=N   count from the first instruction, up to N, with a fixed clock and entropy\n");
}

static void do_nothing(void) {}

static void pre_options(void) {
    VG_(details_name)("icount");
    VG_(details_description)("instruction counter");
    VG_(details_copyright_author)("");
    VG_(details_bug_reports_to)("");
    VG_(basic_tool_funcs)(after_options, instrument, finish);
    VG_(needs_client_requests)(take_request);
    VG_(track_pre_thread_first_insn)(before_first_instruction);
    VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
    VG_(needs_command_line_options)(take_option, print_usage, do_nothing);
    VG_(track_start_client_code)(check_limit);
    VG_(track_stop_client_code)(after_client_code);
    VG_(track_pre_deliver_signal)(before_signal);
    start_tracing();
    VG_(atfork)(before_fork, NULL, in_new_process);
    VG_(clo_vex_control).guest_chase = False; /* Chasing would count both arms of a branch. */
    VG_(clo_vex_control).iropt_unroll_thresh = 0; /* An unrolled loop could not be part of a trace. */
    VG_(clo_vex_control).iropt_register_updates_default = VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

VG_DETERMINE_INTERFACE_VERSION(pre_options)
