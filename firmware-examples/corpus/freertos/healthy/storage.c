#include "corpus.h"

/* ---- A logger writes pages to flash, and now and then waits for a sector to be erased ---- */

static MessageBufferHandle_t records;
static SemaphoreHandle_t flash;

TASK(measure)
{
    static const uint8_t record[32];
    for (TickType_t due = xTaskGetTickCount();; xTaskDelayUntil(&due, 10)) {
        work(200, 300);
        xMessageBufferSend(records, record, between(16, sizeof record), 0);
    }
}

static void write_page(uint32_t page)
{
    TRACECORE_SCOPE("write page");
    xSemaphoreTake(flash, FOREVER);
    if (page % 12 == 11) {
        vTaskDelay(between(90, 130));
    }
    work(300, 350);
    vTaskDelay(2);
    xSemaphoreGive(flash);
}

TASK(logger)
{
    uint8_t record[32];
    for (uint32_t page = 0;; page++) {
        for (size_t filled = 0; filled < 128;) {
            filled += xMessageBufferReceive(records, record, sizeof record, FOREVER);
        }
        write_page(page);
    }
}

TASK(settings)
{
    for (;;) {
        vTaskDelay(between(100, 300));
        xSemaphoreTake(flash, FOREVER);
        work(100, 150);
        xSemaphoreGive(flash);
    }
}

SYSTEM(flash_logger)
{
    records = xMessageBufferCreate(1024);
    tracecore_name_object((uintptr_t)records, "records");
    flash = named("flash", xSemaphoreCreateMutex());
    START(measure, 4);
    START(settings, 3);
    START(logger, 2);
}

/* ---- A download is faster than the flash, so a full queue holds it back until the image is in ---- */

static QueueHandle_t chunks;

TASK(download)
{
    for (uint32_t left = between(120, 130); left > 0; left--) {
        vTaskDelay(between(1, 4));
        work(200, 300);
        xQueueSend(chunks, &left, FOREVER);
    }
    vTaskDelete(NULL);
}

TASK(programmer)
{
    for (uint32_t left;;) {
        xQueueReceive(chunks, &left, FOREVER);
        work(400, 500);
        vTaskDelay(between(7, 9));
        if (left == 1) {
            TRACECORE_SCOPE("verify signature");
            work(240000, 260000);
        }
    }
}

SYSTEM(firmware_update)
{
    chunks = named("chunks", xQueueCreate(4, sizeof(uint32_t)));
    START(download, 3);
    START(programmer, 1);
    start_loop("application", 4, 20, 900);
}

/* ---- Only a gatekeeper touches the console, and the other tasks send it their lines ---- */

static QueueHandle_t lines;

TASK(gatekeeper)
{
    for (uint32_t length;;) {
        xQueueReceive(lines, &length, FOREVER);
        work(40, 60);
        vTaskDelay(1 + length / 12);
    }
}

TASK(print_status)
{
    for (;;) {
        work(300, 900);
        for (uint32_t count = one_in(10) ? 10 : 1; count > 0; count--) {
            const uint32_t length = between(20, 70);
            xQueueSend(lines, &length, FOREVER);
        }
        vTaskDelay(between(40, 120));
    }
}

SYSTEM(console_gatekeeper)
{
    lines = named("lines", xQueueCreate(6, sizeof(uint32_t)));
    START(gatekeeper, 1);
    start_task(print_status, "charger", 2, NULL);
    start_task(print_status, "thermal", 3, NULL);
}

/* ---- A file system takes its recursive lock and then the card's, always in that order ---- */

static SemaphoreHandle_t volume, card;

static void access_block(void)
{
    xSemaphoreTakeRecursive(volume, FOREVER);
    xSemaphoreTake(card, FOREVER);
    work(100, 200);
    vTaskDelay(between(1, 3));
    xSemaphoreGive(card);
    xSemaphoreGiveRecursive(volume);
}

TASK(use_file)
{
    for (;;) {
        xSemaphoreTakeRecursive(volume, FOREVER);
        for (uint32_t blocks = between(1, 4); blocks > 0; blocks--) {
            access_block();
        }
        xSemaphoreGiveRecursive(volume);
        vTaskDelay(between(20, 60));
    }
}

SYSTEM(file_system)
{
    volume = named("volume", xSemaphoreCreateRecursiveMutex());
    card = named("card", xSemaphoreCreateMutex());
    start_task(use_file, "recorder", 3, NULL);
    start_task(use_file, "uploader", 1, NULL);
    start_loop("keys", 2, 20, 150);
}

/* ---- Two tasks need two buffers in opposite orders, so one only tries for its second, and backs off ---- */

static SemaphoreHandle_t front, back;

TASK(renderer)
{
    for (;;) {
        xSemaphoreTake(back, FOREVER);
        work(1500, 3000);
        xSemaphoreTake(front, FOREVER);
        work(200, 300);
        xSemaphoreGive(front);
        xSemaphoreGive(back);
        vTaskDelay(between(8, 14));
    }
}

TASK(overlay)
{
    for (;;) {
        xSemaphoreTake(front, FOREVER);
        const bool has_both = xSemaphoreTake(back, 0);
        if (has_both) {
            work(400, 600);
            xSemaphoreGive(back);
        }
        xSemaphoreGive(front);
        vTaskDelay(has_both ? between(15, 25) : between(1, 3));
    }
}

SYSTEM(try_lock)
{
    front = named("front", xSemaphoreCreateMutex());
    back = named("back", xSemaphoreCreateMutex());
    START(renderer, 2);
    START(overlay, 3);
}
