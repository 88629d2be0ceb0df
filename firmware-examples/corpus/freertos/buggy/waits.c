#include "corpus.h"

/* ---- A driver clears stale notifications after it starts a transfer, so it loses that of a short one ---- */

static TaskHandle_t display_task;

static void dma_complete(void)
{
    vTaskNotifyGiveFromISR(display_task, &woken);
}

TASK(display)
{
    for (;; vTaskDelay(15)) {
        TRACECORE_SCOPE("send frame");
        const bool is_small = is_after(1000) && one_in(3);
        interrupt_in(DEVICE_A, is_small ? 30 : between(3000, 6000));
        work(80, 100);
        ulTaskNotifyTake(pdTRUE, 0);
        ulTaskNotifyTake(pdTRUE, FOREVER);
    }
}

SYSTEM(lost_wake_up)
{
    device_open(DEVICE_A, dma_complete);
    display_task = START(display, 2);
    start_loop("keys", 3, 20, 100);
}

/* ---- A card stops answering, and its driver waits for the interrupt with the lock held and no time limit ---- */

static SemaphoreHandle_t card, card_done;

static void card_answered(void)
{
    xSemaphoreGiveFromISR(card_done, &woken);
}

TASK(sd_writer)
{
    for (;; vTaskDelay(between(10, 30))) {
        xSemaphoreTake(card, FOREVER);
        work(200, 300);
        if (!is_after(1200)) {
            interrupt_in(DEVICE_A, between(1000, 8000));
        }
        xSemaphoreTake(card_done, FOREVER);
        xSemaphoreGive(card);
    }
}

SYSTEM(missing_interrupt)
{
    card = named("card", xSemaphoreCreateMutex());
    card_done = named("card_done", xSemaphoreCreateBinary());
    device_open(DEVICE_A, card_answered);
    START(sd_writer, 2);
    start_loop("sampling", 4, 10, 300);
}

/* ---- After an overrun, a handler does not start the next conversion, so the loop that it paces ends ---- */

static QueueHandle_t currents;

static void converted(void)
{
    const uint32_t current = between(0, 4095);
    const bool has_overrun = is_after(700);
    if (!has_overrun) {
        xQueueSendFromISR(currents, &current, &woken);
        interrupt_in(DEVICE_A, 5000);
    }
}

TASK(current_loop)
{
    interrupt_in(DEVICE_A, 5000);
    for (uint32_t current;;) {
        xQueueReceive(currents, &current, FOREVER);
        work(300, 400);
    }
}

SYSTEM(conversion_not_restarted)
{
    currents = named("currents", xQueueCreate(4, sizeof(uint32_t)));
    device_open(DEVICE_A, converted);
    START(current_loop, 4);
    start_loop("blink", 1, 100, 20);
}

/* ---- A timer's callback waits for room in a queue that is read only while online, which stops every timer ---- */

static QueueHandle_t pings;

CALLBACK(queue_ping)
{
    const uint32_t ping = 0;
    xQueueSend(pings, &ping, FOREVER);
}

CALLBACK(scan_keys)
{
    work(60, 90);
}

TASK(modem)
{
    for (uint32_t ping;; vTaskDelay(20)) {
        const bool is_online = !is_after(800);
        if (is_online && xQueueReceive(pings, &ping, 0)) {
            work(500, 900);
        }
    }
}

SYSTEM(blocking_callback)
{
    pings = named("pings", xQueueCreate(4, sizeof(uint32_t)));
    start_timer("keepalive", 50, queue_ping);
    start_timer("keys", 10, scan_keys);
    START(modem, 2);
}

/* ---- The parser falls behind once the receiver has a fix and says more, so sentences are lost ---- */

static QueueHandle_t sentences;

static void sentence_received(void)
{
    const uint32_t sentence = 0;
    xQueueSendFromISR(sentences, &sentence, &woken);
    interrupt_in(DEVICE_A, is_after(1000) ? between(3000, 6000) : between(15000, 25000));
}

TASK(gps_parser)
{
    interrupt_in(DEVICE_A, 10000);
    for (uint32_t sentence;; vTaskDelay(10)) {
        if (xQueueReceive(sentences, &sentence, 0)) {
            work(400, 700);
        }
    }
}

SYSTEM(slow_consumer)
{
    sentences = named("sentences", xQueueCreate(8, sizeof(uint32_t)));
    device_open(DEVICE_A, sentence_received);
    START(gps_parser, 2);
}
