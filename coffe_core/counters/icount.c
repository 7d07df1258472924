/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A Valgrind tool that only counts guest instructions. It links Valgrind's core, so this file is under
 * the GNU General Public License, version 2 or (at your option) any later version.
 *
 * It writes a ledger to Valgrind's log, which the program cannot write to:
 *   mark N    the run asked for a reading (client request 'I','C')
 *   limit     the allowance given with the last reading ran out, and the process was ended
 *   fork      the run, or a process below it, forked
 *   child N   such a process ended after N instructions
 *   exec      the run started another program, whose instructions we cannot see
 */
#include "pub_tool_basics.h"
#include "pub_tool_clreq.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vkiscnums.h"

#if defined(VG_BIGENDIAN)
#define HOST_ENDIAN Iend_BE
#else
#define HOST_ENDIAN Iend_LE
#endif

enum { ZYGOTE, RUN };

static ULong count, limit;
static Int generation = ZYGOTE;

static void emit_add(IRSB *out, ULong instructions) {
    if (instructions == 0) return;
    IRExpr *where = mkIRExpr_HWord((HWord)&count);
    IRTemp old = newIRTemp(out->tyenv, Ity_I64), sum = newIRTemp(out->tyenv, Ity_I64);
    IRExpr *addend = IRExpr_Const(IRConst_U64(instructions));
    addStmtToIRSB(out, IRStmt_WrTmp(old, IRExpr_Load(HOST_ENDIAN, Ity_I64, where)));
    addStmtToIRSB(out, IRStmt_WrTmp(sum, IRExpr_Binop(Iop_Add64, IRExpr_RdTmp(old), addend)));
    addStmtToIRSB(out, IRStmt_Store(HOST_ENDIAN, where, IRExpr_RdTmp(sum)));
}

/* One add per straight run of instructions, placed before each exit from the block. */
static IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *arch, IRType guest, IRType host) {
    IRSB *out = deepCopyIRSBExceptStmts(in);
    ULong pending = 0;
    for (Int i = 0; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        if (statement->tag == Ist_IMark) pending++;
        if (statement->tag == Ist_Exit) {
            emit_add(out, pending);
            pending = 0;
        }
        addStmtToIRSB(out, statement);
    }
    emit_add(out, pending);
    return out;
}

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
}

static void post_options(void) {}

static void pre_options(void) {
    VG_(details_name)("icount");
    VG_(details_description)("instruction counter");
    VG_(details_copyright_author)("");
    VG_(details_bug_reports_to)("");
    VG_(basic_tool_funcs)(post_options, instrument, finish);
    VG_(needs_client_requests)(take_reading);
    VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
    VG_(track_start_client_code)(check_limit);
    VG_(atfork)(before_fork, NULL, in_new_process);
    VG_(clo_vex_control).guest_chase = False; /* Chasing would count both arms of a branch. */
    VG_(clo_vex_control).iropt_register_updates_default = VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

VG_DETERMINE_INTERFACE_VERSION(pre_options)
