/* A program that imports a function from a SYCL runtime. With an argument it crashes or waits. */
#include <stdio.h>
#include <windows.h>

__declspec(dllimport) void function(void);

int wmain(int count, wchar_t **arguments) {
    void *volatile imported = function;
    if (count > 1 && !wcscmp(arguments[1], L"crash")) return *(volatile int *)NULL;
    printf("started %d\n", imported != NULL);
    fflush(stdout);
    if (count > 1 && !wcscmp(arguments[1], L"wait")) Sleep(60000);
    return count > 1 ? _wtoi(arguments[1]) : 0;
}
