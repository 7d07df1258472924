/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * For `--whole-process`. Contest programs seed their random numbers from the clock or the processor, and some search
 * until their time is up. So that such a program has one count, its clocks follow that count, and its entropy is a
 * fixed sequence.
 */
#include "icount.h"

#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

enum { INSTRUCTIONS_A_NANOSECOND = 3, BILLION = 1000000000, SOME_TIME = 1700000000 };
enum { REAL_TIME = 0, COARSE_REAL_TIME = 5 };

/* Knuth's linear congruential generator, whose upper half is random enough for a seed. */
static UInt next_random(void) {
    static ULong state;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state >> 32;
}

/* Valgrind's helpers for `rdrand` and `rdseed` report success in the bit above the number. */
static ULong draw_from_the_processor(void) { return 1ULL << 32 | next_random(); }

static ULong read_the_time_stamp(void) {
    static ULong readings;
    return instructions_so_far() + ++readings;
}

void fix_chance_in_block(IRSB *block) {
    for (Int i = 0; i < block->stmts_used; i++) {
        if (block->stmts[i]->tag != Ist_Dirty) continue;
        IRCallee *helper = block->stmts[i]->Ist.Dirty.details->cee;
        if (VG_STREQ(helper->name, "amd64g_dirtyhelper_RDRAND") || VG_STREQ(helper->name, "amd64g_dirtyhelper_RDSEED"))
            helper->addr = draw_from_the_processor;
        if (VG_STREQ(helper->name, "amd64g_dirtyhelper_RDTSC")) helper->addr = read_the_time_stamp;
    }
}

/* Valgrind gives a program no vDSO, so each look at a clock is a system call. */
void fix_chance_in_answer(ThreadId thread, UInt number, const UWord *arguments, UWord result) {
    ULong elapsed = instructions_so_far() / INSTRUCTIONS_A_NANOSECOND;
    ULong seconds = elapsed / BILLION, nanoseconds = elapsed % BILLION;
    if (number == __NR_clock_gettime) {
        Bool is_a_date = arguments[0] == REAL_TIME || arguments[0] == COARSE_REAL_TIME;
        *(struct vki_timespec *)arguments[1] = (struct vki_timespec){seconds + is_a_date * SOME_TIME, nanoseconds};
    }
    if (number == __NR_gettimeofday && arguments[0])
        *(struct vki_timeval *)arguments[0] = (struct vki_timeval){SOME_TIME + seconds, nanoseconds / 1000};
    if (number == __NR_getrandom)
        for (UWord at = 0; at < result; at++) ((UChar *)arguments[0])[at] = next_random();
#if defined(VGP_amd64_linux)
    if (number == __NR_time) {
        if (arguments[0]) *(UWord *)arguments[0] = SOME_TIME + seconds;
        set_answer(thread, SOME_TIME + seconds);
    }
#endif
}
