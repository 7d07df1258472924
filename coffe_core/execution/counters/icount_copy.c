/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Copies of a block's intermediate code. Valgrind's own copies last only until its next translation.
 * Whatever is not named here (atomic operations, x87, helpers with effects) keeps a block out of traces.
 */
#include "icount.h"

void *allocate_for_good(SizeT size) { return VG_(perm_malloc)(size ? size : 1, sizeof(ULong)); }

/* Points `place` at a copy of the `count` things that it points at. */
#define DUPLICATE(copier, place, count) \
    ((place) = VG_(memcpy)((copier)->allocate((count) * sizeof *(place)), (place), (count) * sizeof *(place)))

static Bool copy_expression(const Copier *copier, IRExpr **place) {
    IRExpr *copy = DUPLICATE(copier, *place, 1);
    switch (copy->tag) {
    case Iex_Get:
        return True;
    case Iex_RdTmp:
        copy->Iex.RdTmp.tmp += copier->shift;
        return True;
    case Iex_Const:
        DUPLICATE(copier, copy->Iex.Const.con, 1);
        return True;
    case Iex_Load:
        return copy_expression(copier, &copy->Iex.Load.addr);
    case Iex_Unop:
        return copy_expression(copier, &copy->Iex.Unop.arg);
    case Iex_Binop:
        return copy_expression(copier, &copy->Iex.Binop.arg1) && copy_expression(copier, &copy->Iex.Binop.arg2);
    case Iex_Triop: {
        IRTriop *operation = DUPLICATE(copier, copy->Iex.Triop.details, 1);
        return copy_expression(copier, &operation->arg1) && copy_expression(copier, &operation->arg2) &&
               copy_expression(copier, &operation->arg3);
    }
    case Iex_ITE:
        return copy_expression(copier, &copy->Iex.ITE.cond) && copy_expression(copier, &copy->Iex.ITE.iftrue) &&
               copy_expression(copier, &copy->Iex.ITE.iffalse);
    case Iex_CCall: {
        Int count = 0;
        while (copy->Iex.CCall.args[count]) count++;
        DUPLICATE(copier, copy->Iex.CCall.cee, 1);
        DUPLICATE(copier, copy->Iex.CCall.args, count + 1);
        while (count--)
            if (!copy_expression(copier, &copy->Iex.CCall.args[count])) return False;
        return True;
    }
    default:
        return False;
    }
}

static Bool copy_statement(const Copier *copier, IRStmt **place) {
    IRStmt *copy = DUPLICATE(copier, *place, 1);
    switch (copy->tag) {
    case Ist_IMark:
        return True;
    case Ist_WrTmp:
        copy->Ist.WrTmp.tmp += copier->shift;
        return copy_expression(copier, &copy->Ist.WrTmp.data);
    case Ist_Put:
        return copy_expression(copier, &copy->Ist.Put.data);
    case Ist_Store:
        return copy_expression(copier, &copy->Ist.Store.addr) && copy_expression(copier, &copy->Ist.Store.data);
    case Ist_Exit:
        DUPLICATE(copier, copy->Ist.Exit.dst, 1);
        return copy_expression(copier, &copy->Ist.Exit.guard);
    default:
        return False;
    }
}

/* Every exit sets the program counter itself. */
static Bool is_needless(const IRStmt *statement, Int program_counter) {
    return statement->tag == Ist_NoOp || statement->tag == Ist_AbiHint ||
           (statement->tag == Ist_Put && statement->Ist.Put.offset == program_counter);
}

/* NULL unless the block ends in a plain jump, or in a branch between two fixed addresses. */
IRSB *copy_block(const Copier *copier, const IRSB *in) {
    if (in->jumpkind != Ijk_Boring && in->jumpkind != Ijk_Call && in->jumpkind != Ijk_Ret) return NULL;
    IRSB *copy = (IRSB *)in;
    DUPLICATE(copier, copy, 1);
    DUPLICATE(copier, copy->tyenv, 1);
    DUPLICATE(copier, copy->tyenv->types, in->tyenv->types_used);
    DUPLICATE(copier, copy->stmts, in->stmts_used);
    copy->stmts_used = 0;
    Bool branched = False;
    for (Int i = 0; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        if (is_needless(statement, in->offsIP)) continue;
        if (branched || !copy_statement(copier, &statement)) return NULL;
        branched = is_branch(statement);
        copy->stmts[copy->stmts_used++] = statement;
    }
    if (branched && in->next->tag != Iex_Const) return NULL;
    return copy_expression(copier, &copy->next) ? copy : NULL;
}
