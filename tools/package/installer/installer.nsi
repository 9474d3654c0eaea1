; windows.py defines the names in capitals. Fixes live in the user's data folder, and outlast the app.
Target amd64-unicode
SetCompressor ${COMPRESSOR}
RequestExecutionLevel user
ManifestDPIAware true
Name "XPU Doctor"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\XPU Doctor"

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\xpu-doctor"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\XPU Doctor.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Fixes stay in force. To take them back, first use the app's Fixes page."
!include MUI2.nsh
!insertmacro MUI_PAGE_LICENSE "${LICENSE}"
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be deleted, so nothing else goes until it has.
!macro RemoveInterpreter
  again:
  Delete "$INSTDIR\${PYTHON}\python.exe"
  IfFileExists "$INSTDIR\${PYTHON}\python.exe" 0 closed
  MessageBox MB_RETRYCANCEL "Close XPU Doctor first." /SD IDCANCEL IDRETRY again
  Abort
  closed:
  RMDir /r "$INSTDIR\${PYTHON}"
!macroend

Section
  !insertmacro RemoveInterpreter
  SetOutPath "$INSTDIR"
  File /r "${APP}/*"
  WriteUninstaller "$INSTDIR\Uninstall.exe"
  CreateShortcut "$SMPROGRAMS\XPU Doctor.lnk" "$INSTDIR\XPU Doctor.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "XPU Doctor"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\XPU Doctor.exe"
  WriteRegStr HKCU "${UNINSTALL_KEY}" Publisher "The XPU Doctor authors"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\Uninstall.exe"'
SectionEnd

Section Uninstall
  !insertmacro RemoveInterpreter
  Delete "$INSTDIR\XPU Doctor.exe"
  Delete "$INSTDIR\xpu-doctor.exe"
  Delete "$INSTDIR\NOTICES.txt"
  Delete "$INSTDIR\Uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\XPU Doctor.lnk"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
