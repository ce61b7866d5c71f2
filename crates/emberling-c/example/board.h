// What the example needs of a board: a console, and a way to stop.

void print(const char *label, const char *text);
void print_fraction(const char *label, float fraction);
_Noreturn void stop(int status);
