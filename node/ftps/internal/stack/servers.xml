<!-- The stack of the servers. Layers are listed from the top down. -->
<qos name="servers">
  <layer name="FTPSServer"/>
  <layer name="Uniform"/>
  <layer name="LoopBack"/>
  <layer name="VSync"/>
  <layer name="Leave"/>
  <layer name="Stable" window="4MiB" evict-after="30s"/>
  <layer name="Heal"/>
  <layer name="Inter"/>
  <layer name="Intra"/>
  <layer name="Suspect"/>
  <layer name="RemoteGossipOut"/>
  <layer name="GroupBottom" batch="60KiB"/>
  <layer name="TcpComplete"/>
</qos>
