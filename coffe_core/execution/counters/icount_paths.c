/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Finds the paths that deserve a trace. Each translation notes itself in a short circular log, which is read
 * between time slices. A block is saved only once it lies on a hot path, at the price of translating it again.
 */
#include "icount.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_hashtable.h"
#include "pub_tool_vki.h"

/* The public form of this function may be called only while a client request is handled. */
extern void VG_(discard_translations)(Addr start, ULong size, const HChar *reason);

enum {
    LOG_LENGTH = 512,
    HOT = 2 * LOG_LENGTH, /* Two samples' worth of time, which is about what building a trace takes. */
    MOST_BLOCKS = 48,     /* Longer traces were no faster. */
    MOST_WEIGHT = 1200,   /* A unit is at most about 45 bytes of code, and Valgrind has room for 60,000. */
    MOST_SAVES = 10000,   /* With the next, this bounds the memory that we never free. */
    MOST_TRACES = 5000,
};

#if defined(VGA_amd64)
Long sampling_interval = 1000000;
#else
Long sampling_interval = 0; /* Traces assume 64-bit little-endian registers, and are tested only on x86-64. */
#endif
ULong traces_built;

typedef struct {
    Block *block;
    ULong previous_done; /* How many instructions the translation before this one ran. */
} Entry;

static Entry entries[LOG_LENGTH];
static UInt oldest_entry, saves;
static VgHashTable *blocks;
static Block *newest_saved;

static Entry *entry(Int index) { return &entries[(oldest_entry + index) % LOG_LENGTH]; }

static void translate_again(const Block *block) { VG_(discard_translations)(block->address, 1, "icount"); }

/* Valgrind knows only of a trace's first block, so we must notice ourselves when any other may have changed. */
static void forget_if_code(Addr start, SizeT size) {
    Block *block = newest_saved;
    while (block && (block->address >= start + size || block->address + VKI_PAGE_SIZE <= start)) block = block->older;
    if (!block) return;
    for (; newest_saved; newest_saved = newest_saved->older) {
        if (newest_saved->path) translate_again(newest_saved);
        newest_saved->path = NULL;
        newest_saved->state = COLD;
    }
}

static void on_protect(Addr start, SizeT size, Bool read, Bool write, Bool execute) { forget_if_code(start, size); }

static void on_map(Addr start, SizeT size, Bool read, Bool write, Bool execute, ULong handle) {
    forget_if_code(start, size);
}

static void on_remap(Addr from, Addr to, SizeT size) { forget_if_code(to, size); }

void start_tracing(void) {
    blocks = VG_(HT_construct)("icount");
    VG_(track_die_mem_munmap)(forget_if_code);
    VG_(track_change_mem_mprotect)(on_protect);
    VG_(track_new_mem_mmap)(on_map);
    VG_(track_copy_mem_remap)(on_remap);
}

/* Code that is not a read-only part of a file can change without a system call. */
static Bool is_fixed(const VgCallbackClosure *closure, const VexGuestExtents *extents) {
    const NSegment *segment = VG_(am_find_nsegment)(closure->nraddr);
    return closure->nraddr == closure->readdr && segment && segment->kind == SkFileC && !segment->hasW &&
           extents->n_used == 1 && extents->base[0] + extents->len[0] - 1 <= segment->end;
}

static UInt weight_of(const IRSB *code) {
    UInt weight = 0;
    for (Int i = 0; i < code->stmts_used; i++) {
        const IRStmt *statement = code->stmts[i];
        const IRExpr *value = statement->tag == Ist_WrTmp ? statement->Ist.WrTmp.data : NULL;
        Bool is_heavy = value && (value->tag == Iex_CCall || !is_integer(typeOfIRExpr(code->tyenv, value)));
        weight += is_heavy ? 8 : statement->tag != Ist_IMark;
    }
    return weight;
}

static void save(Block *block, const IRSB *in, Bool may_be_saved) {
    block->state = UNFIT;
    if (!may_be_saved || saves++ >= MOST_SAVES) return;
    if (!(block->code = copy_block(&(Copier){allocate_for_good, 0}, in))) return;
    if ((block->weight = weight_of(block->code)) > MOST_WEIGHT) return;
    block->state = SAVED;
    block->older = newest_saved;
    newest_saved = block;
}

static void add_to_log(IRSB *out, const Block *block, IRExpr *last) {
    IRExpr *advanced = binary(out, Iop_Add64, assign(out, IRExpr_Get(TALLY(position), Ity_I64)), word(sizeof(Entry)));
    IRExpr *position = binary(out, Iop_And64, advanced, word(sizeof entries - 1));
    addStmtToIRSB(out, IRStmt_Put(TALLY(position), position));
    IRExpr *for_block = binary(out, Iop_Add64, position, word((HWord)&entries->block));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, for_block, word((HWord)block)));
    IRExpr *for_count = binary(out, Iop_Add64, position, word((HWord)&entries->previous_done));
    addStmtToIRSB(out, IRStmt_Store(Iend_LE, for_count, last));
}

Bool is_detour(Addr address) { return traces_built && address == DETOUR; }

/* Starts the translation of a block. Returns the block if it heads a trace. */
Block *enter_block(IRSB *out, IRExpr *last, const IRSB *in, const VgCallbackClosure *closure,
                   const VexGuestExtents *extents) {
    if (!sampling_interval) return NULL;
    Block *block = VG_(HT_lookup)(blocks, closure->nraddr);
    if (!block) {
        block = allocate_for_good(sizeof *block);
        *block = (Block){.address = closure->nraddr};
        VG_(HT_add_node)(blocks, block);
    }
    if (block->state != SAVED) {
        block->instructions = 0;
        for (Int i = 0; i < in->stmts_used; i++) block->instructions += in->stmts[i]->tag == Ist_IMark;
    }
    if (block->state == WANTED) save(block, in, is_fixed(closure, extents));
    add_to_log(out, block, last);
    return block->path ? block : NULL;
}

/* The blocks that ran from this entry of the log on, through traces too. Returns how many it found. */
static Int unfold(Int start, Block **path) {
    Int found = 0;
    for (Int i = start; i < LOG_LENGTH - 1 && found <= MOST_BLOCKS; i++) {
        Block *first = entry(i)->block;
        Long left = entry(i + 1)->previous_done;
        for (Int j = 0; left > 0 && j < (first->path ? first->length : 1) && found <= MOST_BLOCKS; j++) {
            path[found] = first->path ? first->path[j] : first;
            left -= path[found++]->instructions;
        }
    }
    return found;
}

/* A trace had better end where another begins, or every end would start one more. */
static Int best_length(Block **path, Int found) {
    Int length = 0, at_a_head = 0;
    for (UInt weight = 0; length < found - 1; length++) {
        if (path[length]->state == UNFIT) return length;
        if ((weight += path[length]->weight) > MOST_WEIGHT) break;
        if (path[length + 1]->path || path[length + 1] == path[0]) at_a_head = length + 1;
    }
    return at_a_head > length / 4 ? at_a_head : length;
}

static void plan_trace(Int start) {
    Block *path[MOST_BLOCKS + 1];
    Int length = best_length(path, unfold(start, path));
    Bool is_ready = length > 0 && VG_(am_is_valid_for_client)(DETOUR, 2, VKI_PROT_EXEC);
    for (Int i = 0; i < length; i++) {
        if (path[i]->state == COLD) {
            path[i]->state = WANTED;
            translate_again(path[i]);
        }
        is_ready &= path[i]->state == SAVED;
    }
    if (!is_ready) return;
    SizeT size = (length + 1) * sizeof *path;
    path[0]->path = VG_(memcpy)(allocate_for_good(size), path, size);
    path[0]->length = length;
    for (Int i = 0; i < length; i++) path[i]->heat = 0;
    traces_built++;
    translate_again(path[0]);
}

static Bool is_untraced(const Block *block) { return !block->path && block->state != UNFIT; }

/* A block gains heat whenever a sample finds it in the log. A stretch of blocks outside traces becomes a trace once
 * they have enough between them. */
void look_for_a_hot_path(ULong count, ULong position) {
    static ULong sampled_at;
    if (!sampling_interval || count - sampled_at < sampling_interval) return;
    sampled_at = count;
    oldest_entry = position / sizeof(Entry) + 1;
    for (Int i = 0; i < LOG_LENGTH; i++) {
        if (!entry(i)->block) return;
        entry(i)->block->heat++;
    }
    for (Int start = 0, end; start < LOG_LENGTH - 2 * MOST_BLOCKS && traces_built < MOST_TRACES; start = end + 1) {
        ULong heat = 0;
        for (end = start; end < start + MOST_BLOCKS && is_untraced(entry(end)->block); end++)
            heat += entry(end)->block->heat;
        if (heat >= HOT) plan_trace(start);
    }
}
