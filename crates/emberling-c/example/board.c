// Start-up and a semihosting console for QEMU's mps2-an386, with no C library.

#include "board.h"

#include <stdint.h>

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026, RUN_TIME_ERROR = 0x20023 };

extern uint32_t bss_start[], bss_end[], stack_top[];
int main(void);

static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *label, const char *text) {
    semihost(SYS_WRITE0, (uintptr_t)label);
    semihost(SYS_WRITE0, (uintptr_t)text);
    semihost(SYS_WRITE0, (uintptr_t)"\n");
}

void print_fraction(const char *label, float fraction) {
    char text[] = "0.000000";
    uint32_t millionths = (uint32_t)(fraction * 1e6f + 0.5f);
    for (int place = 7; place > 1; place--, millionths /= 10) {
        text[place] += millionths % 10;
    }
    text[0] += millionths;
    print(label, text);
}

void stop(int status) {
    for (;;) {
        semihost(SYS_EXIT, status == 0 ? APPLICATION_EXIT : RUN_TIME_ERROR);
    }
}

static void reset(void) {
    volatile uint32_t *coprocessor_access = (uint32_t *)0xE000ED88;
    *coprocessor_access |= 0xF << 20; // Switches the FPU on.
    __asm__ volatile("dsb; isb");
    for (volatile uint32_t *word = bss_start; word < bss_end; word++) {
        *word = 0;
    }
    stop(main());
}

static void fault(void) {
    stop(1);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
