/* Loads a DLL by its path, and prints the error of that: 0 if it loaded. */
#include <stdio.h>
#include <windows.h>

int wmain(int count, wchar_t **arguments) {
    SetErrorMode(SEM_FAILCRITICALERRORS);
    printf("%lu\n", LoadLibraryExW(arguments[1], NULL, LOAD_WITH_ALTERED_SEARCH_PATH) ? 0 : GetLastError());
    fflush(stdout);
    TerminateProcess(GetCurrentProcess(), 0);
}
