#include "board.h"

#include <string.h>

#define UART ((volatile uint32_t *)0x40004000)
#define TIMER1 ((volatile uint32_t *)0x40001000)
#define SILENT_TIMER ((volatile uint32_t *)0x40002020)

int main(void);
void Reset_Handler(void);
void stack_end(void);
extern uint32_t bss_start[], bss_end[];

static void unexpected(void)
{
    board_exit(2);
}

void HardFault_Handler(void) __attribute__((weak, alias("unexpected")));
void SVC_Handler(void) __attribute__((weak, alias("unexpected")));
void PendSV_Handler(void) __attribute__((weak, alias("unexpected")));
void SysTick_Handler(void) __attribute__((weak, alias("unexpected")));

__attribute__((section(".isr_vector"), used)) static void (*const vectors[16])(void) = {
    stack_end, Reset_Handler, unexpected, HardFault_Handler,
    [11] = SVC_Handler, [14] = PendSV_Handler, [15] = SysTick_Handler,
};

void Reset_Handler(void)
{
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    UART[4] = 16;
    UART[2] = 1;
    /* It counts down, and wraps after 10 ms. */
    TIMER1[2] = UINT32_MAX;
    TIMER1[1] = BOARD_HZ / 100;
    TIMER1[0] = 1;
    /* When QEMU skips sleep, it wakes the core only at the deadline after the one that was due. */
    SILENT_TIMER[0] = 99;
    SILENT_TIMER[2] = 0xC2;
    board_exit((uint32_t)main());
}

size_t uart_write(void *context, const uint8_t *bytes, size_t length)
{
    size_t sent = 0;
    (void)context;
    while (sent < length && (UART[1] & 1U) == 0) {
        UART[0] = bytes[sent++];
    }
    return sent;
}

void board_spend(uint32_t microseconds)
{
    uint32_t rounds = microseconds * 1000 / 32;
    __asm__ volatile("1: subs %0, #1\n bpl 1b" : "+r"(rounds) : : "cc");
}

/* By semihosting. */
void board_exit(uint32_t code)
{
    const uint32_t block[2] = {0x20026, code};
    __asm__ volatile("mov r1, %0\n movs r0, #0x20\n bkpt 0xAB" : : "r"(block) : "r0", "r1", "memory");
}
