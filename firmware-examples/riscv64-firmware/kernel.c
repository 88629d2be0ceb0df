/* A kernel that leans on its firmware: for the time, for its timer, and for an instruction that the core lacks. */
#include "../riscv64-stages/stages.h"
#include "calls.h"

#define UART (*(volatile int32_t *)0x10010000)
#define ROUNDS 50

ENTRY("");

static uintptr_t sbi(uintptr_t extension, uintptr_t argument)
{
    register uintptr_t a0 __asm__("a0") = argument, a6 __asm__("a6") = 0, a7 __asm__("a7") = extension;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a6), "r"(a7) : "memory");
    return a0;
}

static size_t uart_write(void *context, const uint8_t *bytes, size_t length)
{
    size_t sent = 0;
    (void)context;
    while (sent < length && UART >= 0) {
        UART = bytes[sent++];
    }
    return sent;
}

static void zero_page(void)
{
    static uint8_t page[4096] __attribute__((aligned(64)));
    TRACECORE_SCOPE("zero a page");
    for (size_t line = 0; line < sizeof page; line += 64) {
        register uint8_t *a0 __asm__("a0") = page + line;
        __asm__ volatile(".word %1" : : "r"(a0), "i"(ZERO_LINE) : "memory");
    }
}

/* As a driver does that waits for its device. Each turn of the loop is a trap. */
static void delay(uint64_t microseconds)
{
    TRACECORE_SCOPE("delay");
    uint64_t until = READ_CSR(time) + microseconds;
    while (READ_CSR(time) < until) {
    }
}

static void sleep_until_tick(void)
{
    sbi(SBI_TIME, READ_CSR(time) + 1000);
    tracecore_idle_begin();
    while ((READ_CSR(sip) & SUPERVISOR_TIMER) == 0) {
        __asm__ volatile("wfi");
    }
    tracecore_idle_end();
}

void stage_main(void)
{
    if (tracecore_boot_resume(RINGS) != TRACECORE_RESUMED) {
        sbi(SBI_RESET, 0);
    }
    uintptr_t earlier_reads = sbi(SBI_BOOKS, BOOK_TIME_READS);
    tracecore_stage("kernel");
    WRITE_CSR(sie, SUPERVISOR_TIMER);
    for (int round = 0; round < ROUNDS; round++) {
        sleep_until_tick();
        delay(round == 0 ? 20000 : 100);
        if (round % 10 == 0) {
            zero_page();
        }
    }

    /* The firmware's own counts, for comparing with the trace. */
    TRACECORE_COUNTER("timers set", sbi(SBI_BOOKS, BOOK_TIMERS_SET));
    TRACECORE_COUNTER("timer interrupts", sbi(SBI_BOOKS, BOOK_TIMER_INTERRUPTS));
    TRACECORE_COUNTER("lines zeroed", sbi(SBI_BOOKS, BOOK_LINES_ZEROED));
    uintptr_t reads = sbi(SBI_BOOKS, BOOK_TIME_READS) - earlier_reads;
    /* The firmware follows this switch, so its counts and the trace's end at the same trap. */
    tracecore_enable_classes(TRACECORE_CLASS_FIRMWARE, false);
    TRACECORE_COUNTER("reads of time", reads);
    sbi(SBI_TIME, UINT64_MAX);
    tracecore_flush(uart_write, NULL);
    sbi(SBI_RESET, 0);
}
