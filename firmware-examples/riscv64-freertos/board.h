/* QEMU's virt: the little that the example needs of it. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

#define BOARD_HZ 10000000U

/* Sends what the UART is ready for, and returns how many bytes that was. */
size_t uart_write(void *context, const uint8_t *bytes, size_t length);
/* Runs as many instructions as take that long, at 16 ns each. */
void board_spend(uint32_t microseconds);
void board_exit(uint32_t code);

#endif
