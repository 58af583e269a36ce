<!-- View synchrony and total order by a token. Layers are listed from the top down. -->
<qos name="sv+token">
  <layer name="FTPSClient"/>
  <layer name="TopicFilter"/>
  <layer name="Token"/>
  <layer name="LoopBack"/>
  <layer name="VSync"/>
  <layer name="Leave"/>
  <layer name="Stable" window="4MiB" evict-after="30s"/>
  <layer name="Heal"/>
  <layer name="Inter"/>
  <layer name="Intra"/>
  <layer name="Suspect"/>
  <layer name="GossipOut"/>
  <layer name="GroupBottom" batch="60KiB"/>
  <layer name="TcpComplete"/>
</qos>
