// The least program that scores a record of numbers: `make least HEADER=model.h`, with the header that `emberling export`
// wrote under that name. It links only the operators that the model uses.

#include "emberling.h"

#include HEADER

static uint8_t arena[MODEL_RAM_BYTES];
static float record[MODEL_COLUMNS];

int main(void) {
    EmberlingScore score;
    return model_score(record, arena, &score);
}
