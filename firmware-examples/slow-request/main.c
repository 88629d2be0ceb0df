/* FreeRTOS, with a request that is now and then slow.
 *
 * Each 20 ms `client` asks `server` for a block. That spends 0.3 ms, waits 6 ms for the disk, and spends
 * 0.4 ms. In one round of five, `compress` runs from 5 ms to 8.3 ms, and so keeps it from going on for 2 ms. */
#include "FreeRTOS.h"
#include "queue.h"
#include "semphr.h"
#include "task.h"
#include "tracecore.h"

/* A timer stands in for the disk. */
#define DISK_LINE 8
#define DISK_CONTROL (*(volatile uint32_t *)0x40000000)
#define DISK_RELOAD (*(volatile uint32_t *)0x40000008)
#define DISK_CLEAR (*(volatile uint32_t *)0x4000000C)
#define NVIC_ENABLE (*(volatile uint32_t *)0xE000E100)
#define NVIC_PRIORITIES ((volatile uint8_t *)0xE000E400)

static QueueHandle_t requests, replies;
static SemaphoreHandle_t block_read;

static void DISK_Handler(void)
{
    BaseType_t woken = pdFALSE;
    DISK_CONTROL = 0;
    DISK_CLEAR = 1;
    xSemaphoreGiveFromISR(block_read, &woken);
    portYIELD_FROM_ISR(woken);
}

/* The board's table ends with the core's own exceptions. This file is linked next, so this follows them. */
__attribute__((section(".isr_vector"), used)) static void (*const external_vectors[])(void) = {
    [DISK_LINE] = DISK_Handler,
};

static void read_block(uint32_t block)
{
    TRACECORE_SCOPE("read");
    xQueueSend(requests, &block, portMAX_DELAY);
    xQueueReceive(replies, &block, portMAX_DELAY);
}

static void client(void *unused)
{
    (void)unused;
    TickType_t due = 0;
    for (uint32_t block = 0;; block++) {
        xTaskDelayUntil(&due, 20);
        read_block(block);
    }
}

static void server(void *unused)
{
    (void)unused;
    for (;;) {
        uint32_t block = 0;
        xQueueReceive(requests, &block, portMAX_DELAY);
        board_spend(300);
        DISK_RELOAD = 6 * (BOARD_HZ / 1000);
        DISK_CONTROL = 0x09; /* It counts, and interrupts at zero. */
        xSemaphoreTake(block_read, portMAX_DELAY);
        board_spend(400);
        xQueueSend(replies, &block, portMAX_DELAY);
    }
}

static void compress(void *unused)
{
    (void)unused;
    for (TickType_t due = 0, period = 65;; period = 100) {
        xTaskDelayUntil(&due, period);
        board_spend(3300);
    }
}

void vApplicationIdleHook(void)
{
    if (xTaskGetTickCount() >= 415) {
        tracecore_flush(uart_write, NULL);
        board_exit(0);
    }
    if (tracecore_poll(uart_write, NULL) == TRACECORE_POLL_IDLE) {
        __asm__ volatile("wfi");
    }
}

int main(void)
{
    tracecore_start(BOARD_HZ);
    tracecore_trace_all_interrupts();
    NVIC_PRIORITIES[DISK_LINE] = 0x80;
    NVIC_ENABLE = 1U << DISK_LINE;

    requests = xQueueCreate(4, sizeof(uint32_t));
    replies = xQueueCreate(4, sizeof(uint32_t));
    block_read = xSemaphoreCreateBinary();
    vQueueAddToRegistry(requests, "requests");
    vQueueAddToRegistry(replies, "replies");
    vQueueAddToRegistry(block_read, "block read");
    xTaskCreate(server, "server", configMINIMAL_STACK_SIZE, NULL, 1, NULL);
    xTaskCreate(compress, "compress", configMINIMAL_STACK_SIZE, NULL, 2, NULL);
    xTaskCreate(client, "client", configMINIMAL_STACK_SIZE, NULL, 3, NULL);
    vTaskStartScheduler();
    return 1;
}
