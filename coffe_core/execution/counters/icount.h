/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What the parts of the tool share. icount.c describes the whole.
 */
#include "pub_tool_basics.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_machine.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_tooliface.h"

/* Kept in each thread's shadow registers, which generated code reaches in one instruction. */
typedef struct {
    ULong counted;  /* Instructions since the scheduler last ran, without those in `last`. */
    ULong last;     /* Instructions of the translation that ran last. Set before each of its exits. */
    ULong position; /* In bytes, of the newest entry in the log of translations. */
    ULong target;   /* Where an indirect jump went that a trace did not expect. */
} Tally;

extern Int shadow_offset;
#define TALLY(field) (shadow_offset + (Int)offsetof(Tally, field))

/* Instructions up to the first jump. */
typedef struct Block {
    struct Block *chain; /* The first two fields are the hash table's. */
    Addr address;
    enum { COLD, WANTED, SAVED, UNFIT } state;
    UInt instructions, heat;
    IRSB *code; /* Once it is SAVED, with its weight and the block that was saved before it. */
    UInt weight;
    struct Block *older;
    struct Block **path; /* If it heads a trace: `length` blocks from itself on, and the one that follows them. */
    Int length;
} Block;

/* icount.c */
ULong instructions_so_far(void);

/* icount_chance.c */
void fix_chance_in_block(IRSB *block);
void fix_chance_in_answer(ThreadId thread, UInt number, const UWord *arguments, UWord result);

/* icount_paths.c */
extern Long sampling_interval;
extern ULong traces_built;
void start_tracing(void);
Bool is_detour(Addr address);
Block *enter_block(IRSB *out, IRExpr *last, const IRSB *in, const VgCallbackClosure *, const VexGuestExtents *);
void look_for_a_hot_path(ULong count, ULong position);

/* icount_host.c */
extern Bool hides_host;
void set_answer(ThreadId thread, UWord answer);
void hide_host_in_answer(ThreadId thread, UInt number, const UWord *arguments, UWord result);
void hide_host_on_stack(ThreadId thread);

/* icount_copy.c */
typedef struct {
    void *(*allocate)(SizeT);
    IRTemp shift; /* Added to the number of each temporary. */
} Copier;
void *allocate_for_good(SizeT size);
IRSB *copy_block(const Copier *copier, const IRSB *in);

/* icount_splice.c */
void splice(IRSB *out, const Block *head, const VexGuestLayout *layout);

/* A `ud2` in a page that Valgrind lends to the program. We translate it as a jump to the tally's target, because
 * a conditional exit can only name a fixed address. */
extern const UChar VG_(trampoline_stuff_end)[];
#define DETOUR ((Addr)VG_(trampoline_stuff_end))

static inline IRExpr *word(ULong value) { return IRExpr_Const(IRConst_U64(value)); }

static inline IRExpr *assign(IRSB *out, IRExpr *value) {
    IRTemp temporary = newIRTemp(out->tyenv, typeOfIRExpr(out->tyenv, value));
    addStmtToIRSB(out, IRStmt_WrTmp(temporary, value));
    return IRExpr_RdTmp(temporary);
}

static inline IRExpr *binary(IRSB *out, IROp operation, IRExpr *left, IRExpr *right) {
    return assign(out, IRExpr_Binop(operation, left, right));
}

static inline void report_done(IRSB *out, ULong instructions) {
    addStmtToIRSB(out, IRStmt_Put(TALLY(last), word(instructions)));
}

static inline Bool is_branch(const IRStmt *statement) {
    return statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring;
}

static inline Bool is_integer(IRType type) { return type >= Ity_I1 && type <= Ity_I64; }
