#include "board.h"

#define UART ((volatile uint8_t *)0x10000000)
#define UART_CAN_SEND 0x20U
#define FINISHER ((volatile uint32_t *)0x100000)

__asm__(".pushsection .text.start, \"ax\"\n"
        ".globl _start\n"
        "_start: la sp, stack_end\n"
        "la t0, freertos_risc_v_trap_handler\n"
        "csrw mtvec, t0\n"
        "call main\n"
        "j board_exit\n"
        ".popsection");

size_t uart_write(void *context, const uint8_t *bytes, size_t length)
{
    size_t sent = 0;
    (void)context;
    while (sent < length && (UART[5] & UART_CAN_SEND) != 0) {
        UART[0] = bytes[sent++];
    }
    return sent;
}

void board_spend(uint32_t microseconds)
{
    uint64_t rounds = microseconds * 1000 / 32;
    __asm__ volatile("1: addi %0, %0, -1\n bgez %0, 1b" : "+r"(rounds));
}

void board_exit(uint32_t code)
{
    *FINISHER = code == 0 ? 0x5555 : code << 16 | 0x3333;
}
