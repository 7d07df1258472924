/* What the client library may ask of the tool. */
enum {
    ICOUNT_HELLO = ('I' << 24) | ('C' << 16), /* Shows the tool where the library is. */
    ICOUNT_START,                             /* With the cap, and the CPU time used so far. Accepted once. */
    ICOUNT_LAP,
    ICOUNT_STOP,
    ICOUNT_RESUME, /* Takes a stop back: all since the start is counted. */
};
