/* Starts the interpreter that lies beside it: as the command line or, if WINDOWED, with a hidden console. */

#include <windows.h>

#include <shlwapi.h>
#include <stdio.h>

#define LONGEST 32768
#define START L"import sys; from xpu_doctor.cli.main import main; sys.exit(main())"

/* The interpreter gets Ctrl+C too, and decides what it means. */
static BOOL WINAPI keep_waiting(DWORD event)
{
    return TRUE;
}

int wmain(void)
{
    static wchar_t folder[LONGEST], command[3 * LONGEST];
    GetModuleFileNameW(NULL, folder, LONGEST);
    *wcsrchr(folder, L'\\') = 0;
    swprintf(command, ARRAYSIZE(command), L"\"%ls\\" PYTHON L"\\python.exe\" -I -B -c \"" START L"\" %ls", folder,
             PathGetArgsW(GetCommandLineW()));

    /* The interpreter ends with this process. What it starts is its own affair. */
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    };
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    SetConsoleCtrlHandler(keep_waiting, TRUE);

    STARTUPINFOW startup;
    PROCESS_INFORMATION python;
    GetStartupInfoW(&startup);
    if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, WINDOWED ? CREATE_NO_WINDOW : 0, NULL, NULL, &startup,
                        &python)) {
        const char *why = "XPU Doctor cannot start the Python that belongs beside it. Install XPU Doctor again.";
        if (WINDOWED)
            MessageBoxA(NULL, why, "XPU Doctor", MB_ICONERROR);
        else
            fprintf(stderr, "%s\n", why);
        return 2;
    }
    AssignProcessToJobObject(job, python.hProcess);
    DWORD status;
    WaitForSingleObject(python.hProcess, INFINITE);
    GetExitCodeProcess(python.hProcess, &status);
    if (WINDOWED && status) /* Whatever it printed was hidden. */
        MessageBoxA(NULL, "XPU Doctor has stopped. To see why, start xpu-doctor.exe in a terminal.", "XPU Doctor",
                    MB_ICONERROR);
    return status;
}
