<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared-memory segment is smaller than one thermal frame, so best-effort frames
  are lost and reliable ones are slow. The segment belongs to the sender: set
  FASTRTPS_DEFAULT_PROFILES_FILE to this file for the camera drivers too.
  Each process takes 64 MB of /dev/shm; give a container room for that.
  This file opens UDP on every interface. With ROS_LOCALHOST_ONLY=1, use fastdds_shm_localhost.xml.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>67108864</segment_size>
      <!-- A restarted driver waits up to a third of this for each idle process that it connects to. -->
      <healthy_check_timeout_ms>300</healthy_check_timeout_ms>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>other_machines</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="thermal_stereo_depth" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>other_machines</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- A restarted driver that misses our first answer waits for the next announcement,
           which by default comes every 3 s. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>200000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
