/* What the firmware and the kernel agree on. */

#define TIMEBASE_HZ 1000000
#define SBI_TIME 0x54494D45
#define SBI_RESET 0x53525354
/* The firmware's own extension. It returns one figure of its books. */
#define SBI_BOOKS 0x09000000
enum { BOOK_TIME_READS, BOOK_TIMERS_SET, BOOK_TIMER_INTERRUPTS, BOOK_LINES_ZEROED, BOOK_COUNT };

#define SUPERVISOR_TIMER 0x20
/* The instruction `cbo.zero (a0)`, which this core lacks. */
#define ZERO_LINE 0x0045200FU
