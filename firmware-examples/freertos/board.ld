/* An ordinary script: it says nothing of tracing. */
ENTRY(Reset_Handler)
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x21000000, LENGTH = 512K
}
SECTIONS {
  .isr_vector : { KEEP(*(.isr_vector)) } > FLASH
  .text : { *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx .ARM.exidx.*) } > FLASH
  /* QEMU loads it, so nothing copies it. */
  .data : { *(.data .data.*) } > RAM
  .bss : { bss_start = .; *(.bss .bss.* COMMON) bss_end = .; } > RAM
  .noinit (NOLOAD) : { *(.noinit) } > RAM
  stack_end = ORIGIN(RAM) + LENGTH(RAM);
}
