// The image, in flash and on a word boundary. MODEL is its path in quotes.
    .section .rodata.model
    .balign 4
    .global model, model_end
model:
    .incbin MODEL
model_end:
