<!-- Causal order with no batching, and a window that is always full. -->
<qos name="narrow-causal">
  <layer name="FTPSClient"/>
  <layer name="TopicFilter"/>
  <layer name="Causal"/>
  <layer name="VSync"/>
  <layer name="Leave"/>
  <layer name="Stable" window="2KiB" evict-after="300ms"/>
  <layer name="Heal"/>
  <layer name="Inter"/>
  <layer name="Intra"/>
  <layer name="Suspect"/>
  <layer name="GossipOut"/>
  <layer name="GroupBottom" batch="0"/>
  <layer name="TcpComplete"/>
</qos>
