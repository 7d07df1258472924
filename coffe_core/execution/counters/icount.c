/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A Valgrind tool that only counts guest instructions. It links Valgrind's core, so its files are under
 * the GNU General Public License, version 2 or (at your option) any later version.
 *
 * Valgrind translates a few instructions at a time, and most of a long run would go into passing from one such
 * block to the next. So hot paths are found (icount_paths.c) and joined into traces (icount_splice.c). That changes
 * no count. `--sample-every=0` turns it off, so that the tests can compare.
 *
 * It writes a ledger to Valgrind's log, which the program cannot write to:
 *   mark N    the run asked for a reading (client request 'I','C')
 *   limit     the allowance given with the last reading ran out, and the process was ended
 *   fork      the run, or a process below it, forked
 *   child N   such a process ended after N instructions
 *   exec      the run started another program, whose instructions we cannot see
 */
#include "icount.h"

#include "pub_tool_clreq.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"
#include "pub_tool_vkiscnums.h"

enum { ZYGOTE, RUN };

Int shadow_offset;
static ULong count, limit;
static Int generation = ZYGOTE;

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
    IRSB *out = deepCopyIRSBExceptStmts(in);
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

static Bool take_reading(ThreadId thread, UWord *arguments, UWord *result) {
    if (!VG_IS_TOOL_USERREQ('I', 'C', arguments[0])) return False;
    if (generation == RUN) {
        limit = arguments[1] ? count + arguments[1] : 0;
        VG_(printf)("mark %llu\n", count);
    }
    *result = 0;
    return True;
}

/* Called once per scheduler time slice, so the limit costs nothing in the hot path. */
static void check_limit(ThreadId thread, ULong blocks) {
    if (limit && count > limit) {
        VG_(printf)("limit\n");
        VG_(exit)(1);
    }
}

static void before_fork(ThreadId thread) {
    if (generation >= RUN) VG_(printf)("fork\n");
}

static void in_new_process(ThreadId thread) {
    generation++;
    if (limit) limit = limit > count ? limit - count : 1;
    count = 0;
}

static void before_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count) {
    if (number == __NR_execve || number == __NR_execveat) VG_(printf)("exec\n");
}

static void after_system_call(ThreadId thread, UInt number, UWord *arguments, UInt argument_count, SysRes result) {}

static void finish(Int status) {
    if (generation > RUN) VG_(printf)("child %llu\n", count);
    if (VG_(clo_verbosity)) VG_(printf)("instructions %llu\ntraces %llu\n", count, traces_built);
}

static Bool take_option(const HChar *option) { return VG_INT_CLO(option, "--sample-every", sampling_interval); }

static void print_usage(void) {
    VG_(printf)("    --sample-every=N    instructions between looks for hot paths; 0 for no traces\n");
}

static void do_nothing(void) {}

static void pre_options(void) {
    VG_(details_name)("icount");
    VG_(details_description)("instruction counter");
    VG_(details_copyright_author)("");
    VG_(details_bug_reports_to)("");
    VG_(basic_tool_funcs)(do_nothing, instrument, finish);
    VG_(needs_client_requests)(take_reading);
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
