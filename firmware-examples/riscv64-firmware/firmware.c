/* A small SBI for QEMU's `sifive_u`. Its cores have no `time` register, so it emulates that, as OpenSBI does. */
#include "../riscv64-stages/machine.h"
#include "calls.h"
#include <string.h>

#define HART 1
#define MTIMECMP (((volatile uint64_t *)0x2004000)[HART])
#define MACHINE_TIMER 0x80
#define MACHINE_TIMER_INTERRUPT (1UL << 63 | 7)
#define SUPERVISOR_CALL 9
#define A0 10

/* The first hart has no supervisor mode, so it sleeps. */
ENTRY("csrr a0, mhartid\nbnez a0, 2f\n1: wfi\nj 1b\n2:");

static uint64_t books[BOOK_COUNT];

static void power_off(void)
{
    static const uintptr_t application_exit[2] = {0x20026, 0};
    __asm__ volatile("li a0, 0x18\nmv a1, %0\n.balign 16\n.option push\n.option norvc\n"
                     "slli x0, x0, 31\nebreak\nsrai x0, x0, 7\n.option pop" : : "r"(application_exit) : "a0", "a1");
}

static void serve_call(uint64_t *registers)
{
    if (registers[17] == SBI_TIME) {
        books[BOOK_TIMERS_SET]++;
        MTIMECMP = registers[A0];
        WRITE_CSR(mip, 0);
        WRITE_CSR(mie, READ_CSR(mie) | MACHINE_TIMER);
    } else if (registers[17] == SBI_BOOKS) {
        registers[A0] = books[registers[A0]];
    } else {
        power_off();
    }
}

static void handle(uint64_t *registers, uintptr_t cause, uintptr_t instruction)
{
    if (cause == MACHINE_TIMER_INTERRUPT) {
        books[BOOK_TIMER_INTERRUPTS]++;
        WRITE_CSR(mie, READ_CSR(mie) & ~MACHINE_TIMER);
        WRITE_CSR(mip, SUPERVISOR_TIMER);
        return;
    } else if (cause == SUPERVISOR_CALL) {
        serve_call(registers);
    } else if (emulate_time(registers, instruction)) {
        books[BOOK_TIME_READS]++;
    } else if (instruction == ZERO_LINE) {
        books[BOOK_LINES_ZEROED]++;
        memset((void *)registers[A0], 0, 64);
    } else {
        pass_to_supervisor();
        return;
    }
    WRITE_CSR(mepc, READ_CSR(mepc) + 4);
}

void on_trap(uint64_t *registers)
{
    static tracecore_hart hart;
    uintptr_t cause = READ_CSR(mcause), value = READ_CSR(mtval);
    uint32_t entry = tracecore_firmware_enter(&hart, cause, value, registers[17], registers[16]);
    handle(registers, cause, value);
    tracecore_firmware_exit(&hart, entry);
}

void stage_main(void)
{
    tracecore_boot_begin(RINGS, TIMEBASE_HZ);
    tracecore_stage("firmware");
    spend(200000);
    tracecore_boot_hand_off();
    WRITE_CSR(mideleg, SUPERVISOR_TIMER);
    enter_loader();
}
