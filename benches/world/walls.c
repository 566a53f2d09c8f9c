// Steps walls and fills their vertex buffer, as a host does. Arguments: how many, and for how many
// frames. It prints the same checksum as walls.lua.
#include <stdio.h>
#include <stdlib.h>
#include <tinscript.h>

static const char* const script =
    "object[] walls;\n"
    "void Build(int count) {\n"
    "    PolyWall.Template(0, 6);\n"
    "    PolyWall.Regularize(0, 6);\n"
    "    for (int i = 0; i < count; i++)\n"
    "        walls:push(PolyWall.Layer(i % 6).sWall(0, 10 + i % 30, (1 + i % 8) / 8.0));\n"
    "}\n"
    "void Report() {\n"
    "    int sum;\n"
    "    foreach (object wall : walls) sum += int(wall.GetLead()) + int(wall.GetRear());\n"
    "    Print(sum);\n"
    "}\n";

int main(int argc, char** argv) {
    const TinValue count = {TIN_INT, {.integer = argc > 1 ? atoi(argv[1]) : 100000}};
    const int frames = argc > 2 ? atoi(argv[2]) : 200;
    TinVm* vm = tin_new();
    TinPicture picture;
    bool works = tin_exec(vm, "walls", script) && tin_call(vm, "Build", &count, 1, TIN_VOID, NULL);
    for (int frame = 0; works && frame < frames; ++frame) {
        works = tin_update(vm, 1000.0 / 60) && tin_draw(vm, &picture) &&
                picture.wall_vertex_count == 4 * (size_t)count.data.integer;
    }
    works = works && tin_call(vm, "Report", NULL, 0, TIN_VOID, NULL);
    if (!works) fputs("the benchmark failed\n", stderr);
    tin_free(vm);
    return !works;
}
