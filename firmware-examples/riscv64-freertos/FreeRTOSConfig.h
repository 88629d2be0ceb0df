#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

#include "board.h"

#define configCPU_CLOCK_HZ BOARD_HZ
#define configMTIME_BASE_ADDRESS 0x200BFF8UL
#define configMTIMECMP_BASE_ADDRESS 0x2004000UL
#define configISR_STACK_SIZE_WORDS 512
#define configTICK_RATE_HZ 1000
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_64_BITS
#define configUSE_PREEMPTION 1
#define configUSE_IDLE_HOOK 1
#define configUSE_TICK_HOOK 0
#define configUSE_MUTEXES 1
#define configMAX_PRIORITIES 5
#define configMINIMAL_STACK_SIZE 256
#define configTOTAL_HEAP_SIZE 32768
#define configQUEUE_REGISTRY_SIZE 4
#define configASSERT(condition) do { if (!(condition)) { board_exit(1); } } while (0)
#define INCLUDE_xTaskDelayUntil 1

#include "tracecore_freertos.h"

#endif
