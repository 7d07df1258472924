/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * `--hide-host=yes`, for the pinned runtime. What the kernel says of the machine shapes the program's heap and stack,
 * and so its count: the order of a folder's entries, a file's inode number and age, the kernel's version. Here each
 * answer is rewritten to be the same on every machine.
 */
#include "icount.h"

Bool hides_host;

#if defined(VGP_amd64_linux)

#include "libvex_guest_amd64.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

enum { SOME_ID = 1000, SOME_TIME = 1000000000, PAGE = 4096, LAST_OLD_ENTRY = 25, EXECUTABLE_ENTRY = 31 };

static void set_register(ThreadId thread, PtrdiffT offset, UWord value) {
    VG_(set_shadow_regs_area)(thread, 0, offset, sizeof value, (UChar *)&value);
}

void set_answer(ThreadId thread, UWord answer) { set_register(thread, offsetof(VexGuestAMD64State, guest_RAX), answer); }

static Int by_name(const void *one, const void *other) {
    return VG_(strcmp)((*(struct vki_dirent64 *const *)one)->d_name, (*(struct vki_dirent64 *const *)other)->d_name);
}

static void sort_entries(HChar *listing, SizeT size) {
    HChar *copy = VG_(malloc)("listing", size);
    struct vki_dirent64 **entries = VG_(malloc)("entries", size);
    SizeT count = 0;
    VG_(memcpy)(copy, listing, size);
    for (SizeT at = 0; at < size; at += entries[count++]->d_reclen) entries[count] = (struct vki_dirent64 *)(copy + at);
    VG_(ssort)(entries, count, sizeof *entries, by_name);
    for (SizeT at = 0; at < count; listing += entries[at++]->d_reclen)
        VG_(memcpy)(listing, entries[at], entries[at]->d_reclen);
    VG_(free)(entries);
    VG_(free)(copy);
}

static void describe_file(struct vki_stat *file) {
    /* The loader tells libraries apart by this number. It stays distinct, and always takes three of Python's digits. */
    file->st_ino = (file->st_ino ^ file->st_dev << 44) | 1ULL << 63;
    file->st_dev = file->st_uid = file->st_gid = SOME_ID;
    file->st_atime = file->st_mtime = file->st_ctime = SOME_TIME;
    file->st_atime_nsec = file->st_mtime_nsec = file->st_ctime_nsec = 0;
    file->st_nlink = file->st_blocks = 1;
    file->st_blksize = PAGE;
    if (VKI_S_ISDIR(file->st_mode)) file->st_size = PAGE;
}

void hide_host_in_answer(ThreadId thread, UInt number, const UWord *arguments, UWord result) {
    if (number == __NR_getdents64 && result) sort_entries((HChar *)arguments[1], result);
    if (number == __NR_stat || number == __NR_fstat || number == __NR_lstat) describe_file((void *)arguments[1]);
    if (number == __NR_newfstatat) describe_file((void *)arguments[2]);
    if (number == __NR_uname) {
        struct vki_new_utsname *names = (void *)arguments[0];
        VG_(strncpy)(names->release, "6.1.0", sizeof names->release);
        VG_(strncpy)(names->version, "#1", sizeof names->version);
    }
    if (number == __NR_sched_getaffinity) {
        *(UWord *)arguments[2] = 1;
        set_answer(thread, sizeof(UWord));
    }
}

/* Newer kernels put more entries into the auxiliary vector, which moves all of the stack below it. They are taken out,
 * and the arguments and the environment move up to close the gap. */
void hide_host_on_stack(ThreadId thread) {
    UWord *start = (UWord *)VG_(get_SP)(thread), *vector = start + start[0] + 2;
    while (*vector++) continue;
    UWord *kept = vector, *next = vector;
    do {
        Bool is_ignored = next[0] == 1;
        if (!is_ignored && (next[0] <= LAST_OLD_ENTRY || next[0] == EXECUTABLE_ENTRY)) {
            kept[0] = next[0], kept[1] = next[1];
            kept += 2;
        }
        next += 2;
    } while (next[-2]);
    SizeT gap = next - kept;
    VG_(memmove)(start + gap, start, (kept - start) * sizeof *start);
    VG_(client_envp) += gap;
    set_register(thread, offsetof(VexGuestAMD64State, guest_RSP), (UWord)(start + gap));
}

#else

void hide_host_in_answer(ThreadId thread, UInt number, const UWord *arguments, UWord result) {}
void hide_host_on_stack(ThreadId thread) {}

#endif
