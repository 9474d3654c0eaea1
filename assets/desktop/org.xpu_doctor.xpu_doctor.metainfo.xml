<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.xpu_doctor.xpu_doctor</id>
  <name>XPU Doctor</name>
  <summary>Find out why an Intel GPU crashes, vanishes or crawls</summary>
  <developer_name>The XPU Doctor authors</developer_name>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      XPU Doctor examines the layers between a program and an Intel GPU: the kernel driver, the compute
      runtime, Level Zero, OpenCL and SYCL. It reproduces a failure in a child process, tries each cure
      there, and offers the ones that worked.
    </p>
    <ul>
      <li>Preview, apply and undo fixes</li>
      <li>Name the cause of an error message or log</li>
      <li>Check and measure the GPU with workloads</li>
      <li>Export a diagnostic bundle that is safe to post</li>
    </ul>
  </description>
  <launchable type="desktop-id">xpu-doctor.desktop</launchable>
  <provides>
    <binary>xpu-doctor</binary>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="0.1.0" date="2027-01-02"/>
  </releases>
</component>
