# make run MODEL=churn.emb LIBRARY=path/to/libemberling_c.a
MODEL = churn.emb
LIBRARY = ../../../target/thumbv7em-none-eabihf/release/libemberling_c.a
ELF = example.elf

.PHONY: build run
build:
	arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c11 -O2 -Wall -Wextra -Werror \
		-ffreestanding -nostdlib -I../include -DMODEL='"$(MODEL)"' -Tlink.ld -Wl,--gc-sections -Wl,-z,noexecstack \
		main.c board.c model.S "$(LIBRARY)" -o "$(ELF)"

run: build
	qemu-system-arm -M mps2-an386 -display none -semihosting -kernel "$(ELF)"
