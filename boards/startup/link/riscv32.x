INCLUDE memory.x
REGION_ALIAS("REGION_TEXT", FLASH);
REGION_ALIAS("REGION_RODATA", FLASH);
REGION_ALIAS("REGION_DATA", RAM);
REGION_ALIAS("REGION_BSS", RAM);
REGION_ALIAS("REGION_HEAP", RAM);
REGION_ALIAS("REGION_STACK", STACK);

/* Nothing unwinds. Were these kept, the empty sections after them would follow their lead and get no address. */
SECTIONS { /DISCARD/ : { *(.eh_frame .eh_frame_hdr) } }
INCLUDE link.x
INCLUDE regions.x
