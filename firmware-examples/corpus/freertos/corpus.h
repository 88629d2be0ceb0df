/* What the systems share. A tick is a millisecond, and the systems use priorities 0 to 5. */
#ifndef CORPUS_H
#define CORPUS_H

#include "FreeRTOS.h"
#include "event_groups.h"
#include "message_buffer.h"
#include "queue.h"
#include "semphr.h"
#include "stream_buffer.h"
#include "task.h"
#include "timers.h"
#include "tracecore.h"

#define FOREVER portMAX_DELAY
#define UNUSED __attribute__((unused))

struct system {
    const char *name;
    void (*start)(void);
};

/* Defines the system that systems.tsv calls `name`. Its block runs before the scheduler starts. */
#define SYSTEM(name) \
    static void start_##name(void); \
    __attribute__((section("systems"), used)) static const struct system system_##name = {#name, start_##name}; \
    static void start_##name(void)

#define TASK(name) static void name(void *argument UNUSED)
#define START(name, priority) start_task(name, #name, priority, NULL)
#define CALLBACK(name) static void name(TimerHandle_t timer UNUSED)

TaskHandle_t start_task(TaskFunction_t body, const char *name, UBaseType_t priority, void *argument);
/* Starts a task that does about `microseconds` of work in each period, and nothing else. */
void start_loop(const char *name, UBaseType_t priority, TickType_t period, uint32_t microseconds);
void start_timer(const char *name, TickType_t period, TimerCallbackFunction_t callback);
/* Gives a queue, a semaphore or a mutex its name in the trace, and returns it. */
QueueHandle_t named(const char *name, QueueHandle_t queue);

/* The seed decides these two. `most` is included. */
uint32_t between(uint32_t least, uint32_t most);
bool one_in(uint32_t count);
/* Computes for a time between these two, in microseconds. */
void work(uint32_t least, uint32_t most);
/* Whether the scheduler has run for so many milliseconds. A handler may ask too. */
bool is_after(TickType_t milliseconds);

/* Two of the board's timers stand in for whatever devices a system has. */
enum device { DEVICE_A, DEVICE_B };

void device_open(enum device device, void (*handler)(void));
void interrupt_in(enum device device, uint32_t microseconds);
void interrupt_every(enum device device, uint32_t microseconds);
void device_stop(enum device device);
/* The idle hook runs the board's silent timer, and at any other time it only slows the emulator. */
void stop_silent_timer(void);
/* A handler passes this to the kernel's FromISR calls, and the task that it woke runs next. */
extern BaseType_t woken;

#endif
