// The dumbbell of queues.sh in ns-3. It prints one line of JSON, with the keys of trials.jsonl.

#include <algorithm>
#include <cstdio>
#include <vector>

#include "ns3/applications-module.h"
#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/point-to-point-module.h"
#include "ns3/traffic-control-module.h"

using namespace ns3;

namespace {

std::vector<int64_t> queueDelays, roundTrips;

int64_t Median(std::vector<int64_t>& values) {
  auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

void NoteDelay(Time waited) { queueDelays.push_back(waited.GetNanoSeconds()); }

// A ping has 56 bytes, the first of which hold the time at which it was sent.
void Ping(Ptr<Socket> socket) {
  int64_t payload[7] = {Simulator::Now().GetNanoSeconds()};
  socket->Send(reinterpret_cast<uint8_t*>(payload), sizeof payload, 0);
  Simulator::Schedule(MilliSeconds(50), Ping, socket);
}

void NoteAnswer(Ptr<Socket> socket) {
  int64_t sent;
  socket->Recv()->CopyData(reinterpret_cast<uint8_t*>(&sent), sizeof sent);
  roundTrips.push_back(Simulator::Now().GetNanoSeconds() - sent);
}

// UseLinuxTCP replaces those of ns-3's defaults that differ from Linux's.
void UseLinuxTCP() {
  Config::SetDefault("ns3::TcpL4Protocol::SocketType", StringValue("ns3::TcpLinuxReno"));
  Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(1448));
  Config::SetDefault("ns3::TcpSocket::DelAckTimeout", StringValue("40ms"));
  Config::SetDefault("ns3::TcpSocketBase::MinRto", StringValue("200ms"));
  Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(4 << 20));
  Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(4 << 20));
}

// Join returns the address of the second node.
Ipv4Address Join(Ptr<Node> first, Ptr<Node> second, const std::string& rate, const std::string& delay) {
  static Ipv4AddressHelper addresses("10.0.0.0", "255.255.255.0");
  PointToPointHelper link;
  link.SetDeviceAttribute("DataRate", StringValue(rate));
  link.SetChannelAttribute("Delay", StringValue(delay));
  link.SetQueue("ns3::DropTailQueue", "MaxSize", StringValue("100000p"));
  NetDeviceContainer devices = link.Install(first, second);
  addresses.NewNetwork();
  Ipv4Address address = addresses.Assign(devices).GetAddress(1);
  // An edge that never fills needs no queue discipline, which would only cost time.
  TrafficControlHelper().Uninstall(devices);
  return address;
}

void AddQueue(Ptr<NetDevice> device, const std::string& aqm, int bytes) {
  // The device must hold a packet of its own, for which the discipline does not see the wait.
  DynamicCast<PointToPointNetDevice>(device)->GetQueue()->SetMaxSize(QueueSize("1p"));
  TrafficControlHelper control;
  if (aqm == "fq_codel") {
    control.SetRootQueueDisc("ns3::FqCoDelQueueDisc", "MaxSize", StringValue(std::to_string(bytes / 1500) + "p"));
  } else {
    control.SetRootQueueDisc(aqm == "codel" ? "ns3::CoDelQueueDisc" : "ns3::FifoQueueDisc", "MaxSize", StringValue(std::to_string(bytes) + "B"));
  }
  control.Install(device).Get(0)->TraceConnectWithoutContext("SojournTime", MakeCallback(NoteDelay));
}

}  // namespace

int main(int argc, char** argv) {
  int flows = 2, megabits = 10, queueBytes = 250000, seconds = 30;
  std::string aqm = "fifo";
  CommandLine arguments;
  arguments.AddValue("flows", "the number of flows", flows);
  arguments.AddValue("mbit", "the rate of the middle edge", megabits);
  arguments.AddValue("queue", "the bytes that may wait there", queueBytes);
  arguments.AddValue("aqm", "fifo, codel or fq_codel", aqm);
  arguments.AddValue("seconds", "the duration", seconds);
  arguments.Parse(argc, argv);
  UseLinuxTCP();

  NodeContainer routers(2), senders(flows), receivers(flows);
  InternetStackHelper stack;
  stack.SetIpv6StackInstall(false);
  stack.InstallAll();
  Join(routers.Get(0), routers.Get(1), std::to_string(megabits) + "Mbps", "18ms");
  AddQueue(routers.Get(0)->GetDevice(1), aqm, queueBytes);

  ApplicationContainer sinks;
  auto offset = CreateObject<UniformRandomVariable>();
  for (int i = 0; i < flows; i++) {
    Join(routers.Get(0), senders.Get(i), "100Gbps", "1ms");
    Ipv4Address receiver = Join(routers.Get(1), receivers.Get(i), "100Gbps", "1ms");
    BulkSendHelper source("ns3::TcpSocketFactory", InetSocketAddress(receiver, 5001));
    source.SetAttribute("SendSize", UintegerValue(44 * 1448));
    source.Install(senders.Get(i)).Start(MicroSeconds(offset->GetInteger(1, 1000)));
    sinks.Add(PacketSinkHelper("ns3::TcpSocketFactory", InetSocketAddress(receiver, 5001)).Install(receivers.Get(i)));
    if (i == 0) {
      UdpEchoServerHelper(5000).Install(receivers.Get(i));
      Ptr<Socket> socket = Socket::CreateSocket(senders.Get(i), UdpSocketFactory::GetTypeId());
      socket->Connect(InetSocketAddress(receiver, 5000));
      socket->SetRecvCallback(MakeCallback(NoteAnswer));
      Simulator::ScheduleWithContext(senders.Get(i)->GetId(), NanoSeconds(1), Ping, socket);
    }
  }
  Ipv4GlobalRoutingHelper::PopulateRoutingTables();
  Simulator::Stop(Seconds(seconds));
  Simulator::Run();

  double sum = 0, squares = 0;
  for (int i = 0; i < flows; i++) {
    double goodput = 8.0 * DynamicCast<PacketSink>(sinks.Get(i))->GetTotalRx() / seconds;
    sum += goodput;
    squares += goodput * goodput;
  }
  int64_t shortest = *std::min_element(roundTrips.begin(), roundTrips.end());
  std::printf("{\"goodput_bps\": %.0f, \"jain\": %.4f, \"queue_delay_ns\": %ld, \"ping_wait_ns\": %ld}\n",
              sum, sum * sum / (flows * squares), Median(queueDelays), Median(roundTrips) - shortest);
  Simulator::Destroy();
}
