/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Joins the blocks of a path into one translation. Each jump between them becomes a guard, which leaves the trace
 * when the program goes another way. So a path that was chosen badly is slow, and never wrong.
 *
 * Valgrind keeps the program's registers in memory. Here they are followed as 64-bit slots, and written only
 * where an exit needs them.
 */
#include "icount.h"

enum { SLOTS = 256, SLOT_BYTES = 8 };

typedef struct {
    IRExpr *value;   /* NULL if only memory has it. */
    IRExpr *written; /* What memory holds, if we know. */
    IRExpr *before;  /* `value` at the start of this block. */
    enum { UNUSED, READ, REPLACED } first_use;
} Slot;

static Slot slots[SLOTS];
static Int stack_slot;
static IRSB *out;

static void write_back(Int index, IRExpr *value) {
    Slot *slot = &slots[index];
    if (!value || (slot->written && eqIRAtom(slot->written, value))) return;
    addStmtToIRSB(out, IRStmt_Put(index * SLOT_BYTES, slot->written = value));
}

static void write_all_back(void) {
    for (Int i = 0; i < SLOTS; i++) write_back(i, slots[i].value);
}

static IRExpr *read_slot(Int index) {
    Slot *slot = &slots[index];
    if (slot->first_use == UNUSED) slot->first_use = READ;
    if (!slot->value) slot->value = slot->written = assign(out, IRExpr_Get(index * SLOT_BYTES, Ity_I64));
    return slot->value;
}

static Bool fits_a_slot(Int offset, IRType type) {
    return is_integer(type) && offset % SLOT_BYTES + sizeofIRType(type) <= SLOT_BYTES;
}

static IRExpr *shifted(IROp shift, IRExpr *value, Int offset) {
    return binary(out, shift, value, IRExpr_Const(IRConst_U8(offset % SLOT_BYTES * 8)));
}

/* A vector or a float goes through memory. */
static void hand_to_memory(Int offset, IRType type) {
    for (Int i = offset / SLOT_BYTES; i * SLOT_BYTES < offset + sizeofIRType(type); i++) {
        write_back(i, slots[i].value);
        slots[i].value = slots[i].written = NULL;
    }
}

static IRExpr *get(Int offset, IRType type) {
    if (!fits_a_slot(offset, type)) {
        hand_to_memory(offset, type);
        return IRExpr_Get(offset, type);
    }
    IRExpr *whole = read_slot(offset / SLOT_BYTES);
    if (type == Ity_I64) return whole;
    IROp narrow = type == Ity_I32 ? Iop_64to32 : type == Ity_I16 ? Iop_64to16 : Iop_64to8;
    return IRExpr_Unop(narrow, shifted(Iop_Shr64, whole, offset));
}

/* Part of a register is merged by arithmetic. Through memory, the next wide read would stall the processor, and
 * CPython does that on every bytecode. */
static void put(Int offset, IRExpr *value) {
    IRType type = typeOfIRExpr(out->tyenv, value);
    if (!fits_a_slot(offset, type)) {
        hand_to_memory(offset, type);
        addStmtToIRSB(out, IRStmt_Put(offset, value));
        return;
    }
    Slot *slot = &slots[offset / SLOT_BYTES];
    if (type != Ity_I64) {
        IROp widen = type == Ity_I32 ? Iop_32Uto64 : type == Ity_I16 ? Iop_16Uto64 : Iop_8Uto64;
        ULong mask = ((1ULL << 8 * sizeofIRType(type)) - 1) << offset % SLOT_BYTES * 8;
        IRExpr *rest = binary(out, Iop_And64, read_slot(offset / SLOT_BYTES), word(~mask));
        value = binary(out, Iop_Or64, rest, shifted(Iop_Shl64, assign(out, IRExpr_Unop(widen, value)), offset));
    }
    if (slot->first_use == UNUSED) slot->first_use = REPLACED;
    slot->value = value;
}

static Bool assigns(const IRStmt *statement, IRExprTag kind) {
    return statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == kind;
}

/* Whether all that the block changes can wait until after its guard. A guard that fails may then leave to the
 * start of the block, and what the block would replace, above all the flags, need not be written first.
 *
 * Valgrind grows the stack only for a fault near the stack pointer, so no load may pass a change of that pointer.
 * The loads of a return may, since the pointer is rising. */
static Bool can_be_retried(const IRSB *code) {
    Bool loads_must_wait = False;
    for (Int i = 0; i < code->stmts_used; i++) {
        const IRStmt *statement = code->stmts[i];
        if (statement->tag == Ist_Exit && !is_branch(statement)) return False;
        if (assigns(statement, Iex_Load) && loads_must_wait) return False;
        if (assigns(statement, Iex_Get)) {
            const IRExpr *source = statement->Ist.WrTmp.data;
            if (!fits_a_slot(source->Iex.Get.offset, source->Iex.Get.ty)) return False;
        }
        if (statement->tag == Ist_Put) {
            Int offset = statement->Ist.Put.offset;
            if (!fits_a_slot(offset, typeOfIRExpr(out->tyenv, statement->Ist.Put.data))) return False;
            loads_must_wait |= offset / SLOT_BYTES == stack_slot && code->jumpkind != Ijk_Ret;
        }
        loads_must_wait |= statement->tag == Ist_Store;
    }
    return True;
}

/* Adds the guard, if the block needs one. Returns where the program is once it has passed. */
static Addr guard(const IRSB *code, Addr wanted, Addr retry, ULong done) {
    const IRStmt *branch = code->stmts[code->stmts_used - 1];
    Bool is_indirect = code->next->tag != Iex_Const;
    Addr onward = is_indirect ? wanted : code->next->Iex.Const.con->Ico.U64, away = DETOUR;
    IRExpr *strays;
    if (is_indirect) {
        strays = binary(out, Iop_CmpNE64, code->next, word(wanted));
        if (!retry) addStmtToIRSB(out, IRStmt_Put(TALLY(target), code->next));
    } else if (!is_branch(branch)) {
        return onward;
    } else if (branch->Ist.Exit.dst->Ico.U64 == wanted) {
        strays = assign(out, IRExpr_Unop(Iop_Not1, branch->Ist.Exit.guard));
        away = onward;
        onward = wanted;
    } else {
        strays = branch->Ist.Exit.guard;
        away = branch->Ist.Exit.dst->Ico.U64;
    }
    for (Int i = 0; i < SLOTS; i++)
        if (!retry) write_back(i, slots[i].value);
        else if (slots[i].first_use != REPLACED) write_back(i, slots[i].before);
    report_done(out, done);
    addStmtToIRSB(out, IRStmt_Exit(strays, Ijk_Boring, IRConst_U64(retry ? retry : away), code->offsIP));
    return onward;
}

/* `done` counts the instructions of the trace so far. Returns where the trace is after the block. */
static Addr add_block(const Block *block, Addr wanted, ULong *done) {
    IRSB *code = copy_block(&(Copier){LibVEX_Alloc, out->tyenv->types_used}, block->code);
    for (Int i = 0; i < code->tyenv->types_used; i++) newIRTemp(out->tyenv, code->tyenv->types[i]);
    for (Int i = 0; i < SLOTS; i++) {
        slots[i].before = slots[i].value;
        slots[i].first_use = UNUSED;
    }
    /* The first block is never retried, so every trace makes progress. */
    const ULong before = *done;
    Bool retried = before && can_be_retried(code);
    struct { IRStmt *store; IRExpr *stack; } waiting[code->stmts_used];
    Int waiting_count = 0;
    write_back(stack_slot, slots[stack_slot].value);
    for (Int i = 0; i < code->stmts_used && !is_branch(code->stmts[i]); i++) {
        IRStmt *statement = code->stmts[i];
        if (statement->tag == Ist_Put) {
            put(statement->Ist.Put.offset, statement->Ist.Put.data);
            continue;
        }
        if (statement->tag == Ist_Store && retried) {
            waiting[waiting_count].store = statement;
            waiting[waiting_count++].stack = slots[stack_slot].value;
            continue;
        }
        if (statement->tag == Ist_IMark) {
            ++*done;
        } else if (statement->tag == Ist_Exit) {
            write_all_back();
            report_done(out, *done);
        } else if (assigns(statement, Iex_Get)) {
            const IRExpr *source = statement->Ist.WrTmp.data;
            statement->Ist.WrTmp.data = get(source->Iex.Get.offset, source->Iex.Get.ty);
        } else if (!retried && (statement->tag == Ist_Store || assigns(statement, Iex_Load))) {
            write_back(stack_slot, slots[stack_slot].value);
        }
        addStmtToIRSB(out, statement);
    }
    Addr onward = retried ? guard(code, wanted, block->address, before) : guard(code, wanted, 0, *done);
    for (Int i = 0; i < waiting_count; i++) {
        write_back(stack_slot, waiting[i].stack);
        addStmtToIRSB(out, waiting[i].store);
    }
    return onward;
}

void splice(IRSB *translation, const Block *head, const VexGuestLayout *layout) {
    tl_assert(layout->total_sizeB <= SLOTS * SLOT_BYTES);
    out = translation;
    stack_slot = layout->offset_SP / SLOT_BYTES;
    VG_(memset)(slots, 0, sizeof slots);
    Addr reached = head->address;
    ULong done = 0;
    /* Threads and signals can put a jump into the log that the code does not make. The trace ends there. */
    for (Int i = 0; i < head->length && reached == head->path[i]->address; i++)
        reached = add_block(head->path[i], head->path[i + 1]->address, &done);
    write_all_back();
    report_done(out, done);
    out->next = word(reached);
    out->jumpkind = Ijk_Boring;
}
