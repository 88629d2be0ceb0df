#ifndef PARTS_H
#define PARTS_H

#include "FreeRTOS.h"
#include "task.h"

/* What the program itself has seen of its bugs. Times are ticks. */
struct books {
    uint32_t failed_sends, missed_cycles, leaked_blocks, inversions;
    uint32_t deadlocked_at, stopped_at, stuck_at, housekeeping_ran_at;
    TaskHandle_t parser;
};

extern volatile struct books books;

TaskHandle_t start_task(TaskFunction_t body, const char *name, UBaseType_t priority);
void start_bugs(void);
void start_healthy_parts(void);

#endif
