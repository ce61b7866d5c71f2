MEMORY
{
  BOOT2 : ORIGIN = 0x10000000, LENGTH = 256
  FLASH : ORIGIN = 0x10000100, LENGTH = 2M - 256
  STACK : ORIGIN = 0x20000000, LENGTH = 16K
  RAM   : ORIGIN = 0x20004000, LENGTH = 240K
}
REGION_ALIAS("SPARE", FLASH);

/* The boot ROM runs the first 256 bytes of flash, which set the flash up for execution in place. */
EXTERN(BOOT2_FIRMWARE)
SECTIONS
{
  .boot2 ORIGIN(BOOT2) : { KEEP(*(.boot2)); } > BOOT2
} INSERT BEFORE .vector_table;
