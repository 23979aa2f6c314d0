<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "https://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!-- org.sliced.Sliced1(5) describes every member. -->
<node>
  <interface name="org.sliced.Sliced1.Manager">
    <property name="Version" type="s" access="read"/>
    <property name="State" type="s" access="read"/>
    <property name="Mode" type="s" access="read"/>
    <property name="Reasons" type="as" access="read"/>
    <property name="Findings" type="aa{sv}" access="read"/>
    <property name="CgroupMode" type="s" access="read"/>
    <property name="IOController" type="s" access="read"/>
    <property name="MemoryController" type="s" access="read"/>
    <property name="PressureAvailable" type="b" access="read"/>
    <method name="SetSlicePolicy">
      <arg name="slice" type="s" direction="in"/>
      <arg name="settings" type="a{sv}" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="result" type="a{sv}" direction="out"/>
    </method>
    <method name="ResetSlicePolicy">
      <arg name="slice" type="s" direction="in"/>
      <arg name="keys" type="as" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="result" type="a{sv}" direction="out"/>
    </method>
    <method name="SetDiskPolicy">
      <arg name="disk" type="s" direction="in"/>
      <arg name="settings" type="a{sv}" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="result" type="a{sv}" direction="out"/>
    </method>
    <method name="ResetDiskPolicy">
      <arg name="disk" type="s" direction="in"/>
      <arg name="keys" type="as" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="result" type="a{sv}" direction="out"/>
    </method>
    <method name="UnassignUnits">
      <arg name="units" type="as" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="result" type="a{sv}" direction="out"/>
    </method>
    <method name="ListSlices">
      <arg name="slices" type="a(so)" direction="out"/>
    </method>
    <method name="ListDisks">
      <arg name="disks" type="a(so)" direction="out"/>
    </method>
    <method name="GetSlice">
      <arg name="slice" type="s" direction="in"/>
      <arg name="path" type="o" direction="out"/>
    </method>
    <method name="GetDisk">
      <arg name="disk" type="s" direction="in"/>
      <arg name="path" type="o" direction="out"/>
    </method>
    <method name="AcquireDisk">
      <arg name="disk" type="s" direction="in"/>
      <arg name="usec" type="t" direction="in"/>
      <arg name="loan" type="h" direction="out"/>
    </method>
    <method name="GetPressure">
      <arg name="slice" type="s" direction="in"/>
      <arg name="resource" type="s" direction="in"/>
      <arg name="figures" type="a{sv}" direction="out"/>
    </method>
    <method name="WatchPressure">
      <arg name="slice" type="s" direction="in"/>
      <arg name="resource" type="s" direction="in"/>
      <arg name="kind" type="s" direction="in"/>
      <arg name="threshold_usec" type="t" direction="in"/>
      <arg name="window_usec" type="t" direction="in"/>
      <arg name="id" type="u" direction="out"/>
    </method>
    <method name="UnwatchPressure">
      <arg name="id" type="u" direction="in"/>
    </method>
    <method name="GetFullness">
      <arg name="since_usec" type="t" direction="in"/>
      <arg name="until_usec" type="t" direction="in"/>
      <arg name="resources" type="aa{sv}" direction="out"/>
    </method>
    <method name="Notify">
      <arg name="event" type="s" direction="in"/>
      <arg name="message" type="s" direction="in"/>
      <arg name="details" type="s" direction="in"/>
      <arg name="json" type="s" direction="in"/>
    </method>
    <method name="Freeze">
      <arg name="slice" type="s" direction="in"/>
      <arg name="usec" type="t" direction="in"/>
    </method>
    <method name="Thaw">
      <arg name="slice" type="s" direction="in"/>
      <arg name="changed" type="b" direction="out"/>
    </method>
    <method name="ListFrozen">
      <arg name="frozen" type="aa{sv}" direction="out"/>
    </method>
    <method name="EnterBackground">
      <arg name="label" type="s" direction="in"/>
      <arg name="settings" type="a{sv}" direction="in"/>
      <arg name="scope" type="s" direction="out"/>
    </method>
    <method name="YieldInPlace"/>
    <method name="ListIncidents">
      <arg name="incidents" type="aa{sv}" direction="out"/>
    </method>
    <method name="ListIncidentsSince">
      <arg name="usec" type="t" direction="in"/>
      <arg name="incidents" type="aa{sv}" direction="out"/>
    </method>
    <method name="CountIncidents">
      <arg name="counts" type="aa{sv}" direction="out"/>
    </method>
    <method name="SetMode">
      <arg name="mode" type="s" direction="in"/>
    </method>
    <method name="Reload"/>
    <method name="Release"/>
    <signal name="PressureChanged">
      <arg name="id" type="u"/>
      <arg name="slice" type="s"/>
      <arg name="resource" type="s"/>
      <arg name="above" type="b"/>
      <arg name="figures" type="a{sv}"/>
    </signal>
    <signal name="KillImminent">
      <arg name="unit" type="s"/>
      <arg name="cgroup" type="s"/>
      <arg name="usec" type="t"/>
    </signal>
    <signal name="IncidentBegan">
      <arg name="incident" type="a{sv}"/>
    </signal>
    <signal name="IncidentEnded">
      <arg name="incident" type="a{sv}"/>
    </signal>
  </interface>

  <interface name="org.sliced.Sliced1.Slice">
    <property name="Name" type="s" access="read"/>
    <property name="Unit" type="s" access="read"/>
    <property name="RunningUnits" type="t" access="read"/>
    <property name="ControlGroup" type="s" access="read"/>
    <property name="State" type="s" access="read"/>
    <property name="Populated" type="b" access="read"/>
    <property name="UnitsShareIO" type="b" access="read"/>
    <property name="IOWeight" type="t" access="read"/>
    <property name="MemoryMin" type="t" access="read"/>
    <property name="MemoryLow" type="t" access="read"/>
    <property name="MemoryHigh" type="t" access="read"/>
    <property name="MemoryMax" type="t" access="read"/>
    <property name="MemorySwapMax" type="t" access="read"/>
    <property name="CPUWeight" type="t" access="read"/>
    <property name="EffectiveMemoryMin" type="t" access="read"/>
    <property name="EffectiveMemoryLow" type="t" access="read"/>
    <property name="Settings" type="aa{sv}" access="read"/>
    <property name="Members" type="aa{sv}" access="read"/>
  </interface>

  <interface name="org.sliced.Sliced1.Disk">
    <property name="Name" type="s" access="read"/>
    <property name="Node" type="s" access="read"/>
    <property name="DeviceNumber" type="s" access="read"/>
    <property name="Model" type="s" access="read"/>
    <property name="Firmware" type="s" access="read"/>
    <property name="Serial" type="s" access="read"/>
    <property name="WWID" type="s" access="read"/>
    <property name="Path" type="s" access="read"/>
    <property name="Class" type="s" access="read"/>
    <property name="Size" type="t" access="read"/>
    <property name="Managed" type="b" access="read"/>
    <property name="State" type="s" access="read"/>
    <property name="Reason" type="s" access="read"/>
    <property name="Message" type="s" access="read"/>
    <property name="WeightControl" type="s" access="read"/>
    <property name="ModelSource" type="s" access="read"/>
    <property name="Solution" type="s" access="read"/>
    <property name="CostModel" type="s" access="read"/>
    <property name="CostQoS" type="s" access="read"/>
    <property name="Scheduler" type="s" access="read"/>
    <property name="WritebackThrottling" type="b" access="read"/>
    <property name="IOStatistics" type="b" access="read"/>
    <property name="AutoTune" type="s" access="read"/>
    <property name="LearnedModel" type="s" access="read"/>
    <property name="LearnedConfidence" type="s" access="read"/>
    <property name="LastAdjustment" type="s" access="read"/>
    <property name="LastAdjustmentUSec" type="t" access="read"/>
    <property name="Activity" type="s" access="read"/>
    <property name="ActivityMessage" type="s" access="read"/>
    <property name="HeldUnit" type="s" access="read"/>
    <property name="ProtectedUnit" type="s" access="read"/>
    <property name="HeldBandwidth" type="t" access="read"/>
    <property name="HeldIOPS" type="t" access="read"/>
    <property name="Holds" type="t" access="read"/>
    <property name="Settings" type="aa{sv}" access="read"/>
  </interface>
</node>
