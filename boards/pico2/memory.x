MEMORY
{
  FLASH : ORIGIN = 0x10000000, LENGTH = 4M
  STACK : ORIGIN = 0x20000000, LENGTH = 16K
  RAM   : ORIGIN = 0x20004000, LENGTH = 496K
}
REGION_ALIAS("SPARE", FLASH);

/* The boot ROM looks for an image definition in the first 4 KiB. */
EXTERN(IMAGE_DEFINITION)
SECTIONS
{
  .start_block : ALIGN(4) { KEEP(*(.start_block)); } > FLASH
} INSERT AFTER .vector_table;
_stext = ALIGN(ADDR(.start_block) + SIZEOF(.start_block), 32);
