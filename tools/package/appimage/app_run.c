/* AppRun: starts the interpreter that lies beside it. */

#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* start.py puts it back once the interpreter is running. */
static void set_aside(const char *name)
{
    char saved[64];
    snprintf(saved, sizeof saved, "XPU_DOCTOR_USER_%s", name);
    if (getenv(name))
        setenv(saved, getenv(name), 1);
}

int main(int argc, char **argv)
{
    char *python, *self = realpath((const char *)getauxval(AT_EXECFN), NULL);
    if (!self || asprintf(&python, "%s/" PYTHON, dirname(self)) < 0)
        err(2, "cannot find its own folder");

    /* These two are for the user's programs. In this process they could bring in another Qt, or a GPU driver. */
    set_aside("LD_LIBRARY_PATH");
    set_aside("LD_PRELOAD");
    unsetenv("LD_LIBRARY_PATH");
    unsetenv("LD_PRELOAD");
    set_aside("LC_CTYPE");

    char *start[] = {python, "-I", "-B", "-c", "import xpu_doctor_start; xpu_doctor_start.start()"};
    size_t words = sizeof start / sizeof *start;
    char *command[words + argc + 1];
    memcpy(command, start, sizeof start);
    memcpy(command + words, argv, (argc + 1) * sizeof *argv);
    execv(python, command);
    err(2, "cannot start %s (it needs a Linux with glibc)", python);
}
