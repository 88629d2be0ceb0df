/* Everything is in RAM. A program that is not the first there defines LOAD_ADDRESS. */
ENTRY(_start)
SECTIONS {
  . = DEFINED(LOAD_ADDRESS) ? LOAD_ADDRESS : 0x80000000;
  .text : { KEEP(*(.text.start)) *(.text .text.*) }
  .rodata : { *(.srodata .srodata.* .rodata .rodata.*) }
  .data : { *(.sdata .sdata.* .data .data.*) }
  .bss (NOLOAD) : { bss_start = .; *(.sbss .sbss.* .bss .bss.*) bss_end = .; }
  .uninit (NOLOAD) : { *(.uninit .uninit.*) }
  /* 16 KiB for each of 8 harts. */
  .stacks (NOLOAD) : ALIGN(16) { . += 8 * 16K; stacks_end = .; }
  /DISCARD/ : { *(.eh_frame) }
}
