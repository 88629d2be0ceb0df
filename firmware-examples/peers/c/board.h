/* What the peers in C need of the board. */
#pragma once
#include <stdint.h>

/* Room for every event of a run. */
#define TRACE_BYTES (128 << 10)

#ifdef __riscv

/* The cheapest clock that machine mode has. */
static inline uint32_t board_now(void) {
    uint32_t cycles = 0;
    __asm__ volatile("csrr %0, mcycle" : "=r"(cycles));
    return cycles;
}

static inline uint32_t board_interrupt(void) {
    uint32_t cause = 0;
    __asm__ volatile("csrr %0, mcause" : "=r"(cause));
    return cause;
}

static inline uint32_t board_mask(void) {
    uint32_t before = 0;
    __asm__ volatile("csrrci %0, mstatus, 8" : "=r"(before) : : "memory");
    return before;
}

static inline void board_unmask(uint32_t before) {
    __asm__ volatile("csrs mstatus, %0" : : "r"(before & 8) : "memory");
}

#else

/* The timer behind mps2::CLOCK. It counts down, and these peers need time to count up. */
static inline uint32_t board_now(void) { return ~*(volatile uint32_t *)0x40001004; }

static inline uint32_t board_mask(void) {
    uint32_t before = 0;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(before) : : "memory");
    return before;
}

static inline void board_unmask(uint32_t before) {
    __asm__ volatile("msr primask, %0" : : "r"(before) : "memory");
}

#endif

/* For a function that records: unless size is the aim, all that it calls is inlined into it. */
#ifdef __OPTIMIZE_SIZE__
#define INLINE_ALL
#else
#define INLINE_ALL __attribute__((flatten))
#endif
