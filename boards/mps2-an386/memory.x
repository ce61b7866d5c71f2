/* The code memory is RAM on this board, so model slots need no flash controller. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 4M
  STACK : ORIGIN = 0x20000000, LENGTH = 256K
  RAM   : ORIGIN = 0x20040000, LENGTH = 3840K
}
REGION_ALIAS("SPARE", FLASH);
