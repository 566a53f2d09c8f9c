#include <tinscript.h>

int main(void) {
    TinVm* vm = tin_new();
    bool has_worked = tin_exec(vm, "consumer", "Print(6 * 7);");
    tin_free(vm);
    return has_worked ? 0 : 1;
}
