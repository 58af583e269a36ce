package main

import "github.com/grafana/grafana-foundation-sdk/go/stat"

var (
	medianLatency = caption{"Median latency", "s", "The median over a cell's trials, as in lossybench report. Timeouts rank slowest."}
	messages      = caption{"Messages in a trial", "short", "Protocol messages, without heartbeats, as in lossybench report."}
	retransmits   = caption{"Retransmissions for each packet sent", "percentunit", "TCP's own count of segments sent again, or lossybench's count of QUIC packets that repeat earlier data."}
	loadRate      = caption{"Load", "mps", "Publications and deliveries a second, all nodes together: of the running trial, or else of the cell's last one."}
)

func total(metric string, matchers ...string) string {
	return "sum(" + result(metric, matchers...) + ")"
}

func retransmitShare() string { return share(result("retransmits"), result("packets_sent_total")) }

func load() panel {
	return overTime(loadRate, once(ofCells("load_messages_per_second")), cellLegend+" {{stage}}")
}

func failedTrials() panel {
	return alarm(caption{"Failed trials", "none", "Timeouts, violations and errors."}, total("trials_total", `status!="ok"`))
}

func hostBoundTrials() *stat.PanelBuilder {
	return alarm(caption{"Host-bound trials", "none", "The host, not the network, set their latency."}, total("host_bound_trials_total"))
}

func live() board {
	return board{"live", "live run", "Progress and traffic of one run.", []panel{
		word(caption{"State", "none", "As last scraped. A run that was killed stays at running, while its last trial ages."},
			last(ofRun("run_state"))+" == 1", "{{state}}"),
		figure(caption{"Progress", "percentunit", "Recorded trials as a share of those planned."},
			total("trials_total")+" / "+total("trials_planned")),
		figure(caption{"Trials", "none", "Recorded trials, without warm-ups."}, total("trials_total")),
		failedTrials(),
		hostBoundTrials(),
		figure(caption{"Since the last trial", "s", "Time since a trial was last recorded."},
			"time() - "+last(ofRun("last_trial_timestamp_seconds"))),
		overTime(caption{"Trials by status", "none", "Recorded so far."}, sumBy("status", once(ofCells("trials_total"))), "{{status}}"),
		overTime(medianLatency, once(ofCells("latency_median_seconds")), cellLegend),
		overTime(caption{"Messages by type", "short", "Sent so far, the running trial included."},
			sumBy("workload, type", once(ofCells("messages_total"))), "{{workload}} {{type}}"),
		overTime(caption{"Payload", "bytes", "Bytes of protocol messages sent so far, without framing."},
			sumBy("workload, transport", once(ofCells("message_bytes_total"))), "{{workload}} {{transport}}"),
		load(),
		overTime(caption{"Leader changes", "none", "Changes after the first leader, so far."},
			sumBy("workload", once(ofCells("leader_changes_total"))), "{{workload}}"),
		distribution(caption{"Elections by latency", "short", "Elections that ended ok, by upper bound in seconds."}, "election_latency_seconds"),
		overTime(caption{"Broken links", "none", "Times that a node saw a link go down, so far."},
			sumBy("workload, transport", once(ofCells("broken_links_total"))), "{{workload}} {{transport}}"),
	}}
}

func transports() board {
	const pairedBy = "workload, nodes, shared"
	overQUIC := withShared(result("latency_median_seconds", `transport!="quic"`)) + " / on (" + pairedBy + ") group_left " +
		"min by (" + pairedBy + ") (" + withShared(last(ofRun("latency_median_seconds", `network="$network"`, `transport="quic"`))) + ")"
	return board{"transports", "TCP against QUIC", "The transports side by side. TLS is QUIC's like-for-like peer.", []panel{
		byTransport(medianLatency, result("latency_median_seconds")),
		byTransport(caption{"Median latency over QUIC's", "none", "Above 1, QUIC's median is lower. lossybench compare says how sure that is. " +
			"If a parameter of QUIC is swept, the ratio is to QUIC's fastest cell."}, overQUIC),
		byTransport(caption{"Mean latency", "s", "Shows the retransmission stalls that a median hides."}, result("latency_mean_seconds")),
		byTransport(caption{"Slowest trial", "s", "The highest latency of a cell's trials."}, result("latency_max_seconds")),
		byTransport(retransmits, retransmitShare()),
		byTransport(caption{"Packets in a trial", "short", "The mean, acknowledgements included."},
			share(result("packets_sent_total"), result("trials_total"))),
	}}
}

func scaling() board {
	return board{"scaling", "scaling with n", "Time and traffic against the number of nodes.", []panel{
		byNodes(medianLatency, result("latency_median_seconds")),
		byNodes(caption{"Latency over the ideal", "none", "The ideal is the same protocol in the simulator, with delay only."},
			result("latency_median_seconds")+" / ("+result("ideal_latency_seconds")+" > 0)"),
		byNodes(messages, result("trial_messages")),
		byNodes(caption{"Payload in a trial", "bytes", "The mean, without framing."}, share(result("message_bytes_total"), result("trials_total"))),
		byNodes(caption{"Outage", "s", "The median time without service in a trial, all its faults together. It needs a run with faults."},
			result("outage_seconds")),
		byNodes(caption{"Failover", "s", "The median time to recover from the last fault, or from its end if it has a length."},
			result("failover_seconds")),
		byNodes(caption{"Host-bound trials", "percentunit", "Where this rises with n, the plots show the host and not the protocol."},
			share(result("host_bound_trials_total"), result("trials_total"))),
	}}
}

func ftps() board {
	return board{"ftps", "FTPS", "Topic publish/subscribe under load.", []panel{
		figure(caption{"Published", "short", "In trials that ended ok."}, total("published_total")),
		figure(caption{"Delivered", "short", "Once for each subscriber, in trials that ended ok."}, total("delivered_total")),
		alarm(caption{"Undelivered", "short", "Deliveries that were due and never came."}, total("undelivered_total")),
		alarm(caption{"Saturated trials", "none", "Their backlog grew, so their latency depends on their length."}, total("saturated_trials_total")),
		figure(caption{"View changes", "short", "Views installed after set-up."}, total("view_changes_total")),
		failedTrials(),
		load(),
		distribution(caption{"Deliveries by latency", "short", "From the scheduled send time, by upper bound in seconds."}, "publish_latency_seconds"),
		byTransport(caption{"Throughput", "mps", "Messages a second that each subscriber received, as in lossybench report."},
			result("throughput_messages_per_second")),
		byTransport(medianLatency, result("latency_median_seconds")+" and "+result("throughput_messages_per_second")),
		byTransport(caption{"99th percentile of latency", "s", "Absent where the sample is too small for it."}, result("latency_p99_seconds")),
		byTransport(caption{"Longest view change", "s", "The median over a cell's trials."}, result("view_change_seconds")),
	}}
}

// anyMetricBoard is the one dashboard that has the variable $metric.
const anyMetricBoard = "metric"

func anyMetric() board {
	const picked, about = `metric="$metric"`, "As in lossybench report --metric. Times are in seconds."
	return board{anyMetricBoard, "any metric", "One metric, built in or a workload's own, in every cell.", []panel{
		byTransport(caption{"$metric in each cell", "short", about}, result("metric", picked)),
		byNodes(caption{"$metric against the number of nodes", "short", about}, result("metric", picked)),
		overTime(caption{"$metric as trials are added", "short", about}, once(ofCells("metric", picked)), cellLegend).Span(24),
	}}
}

func emulator() board {
	return board{"emulator", "emulator health", "Did the network do what was asked, and did the host keep up?", []panel{
		hostBoundTrials().Span(6),
		alarm(caption{"Host drops", "none", "Packets that the host dropped, against the link model."},
			total("packets_dropped_total", `fate="host"`)).Span(6),
		figure(caption{"Worst lateness", "s", "The longest after its time that the fabric released a packet."},
			"max("+result("fabric_lateness_max_seconds")+")").Span(6),
		figure(caption{"Packets sent", "short", "IP packets of at most one MTU."}, total("packets_sent_total")).Span(6),
		overTime(caption{"Dropped packets by fate", "short", "Taken so far by the loss model, a full queue, a fault or the host."},
			sumBy("fate", once(ofCells("packets_dropped_total"))), "{{fate}}"),
		overTime(caption{"Fabric lateness", "s", "How long after its time a packet was released, on average, in a cell's median trial."},
			once(ofCells("fabric_lateness_seconds")), cellLegend),
		byTransport(caption{"Measured loss", "percentunit", "What the loss model took. It should be near the loss that was asked for."},
			share(result("packets_dropped_total", `fate="lost"`), result("packets_sent_total"))),
		byTransport(retransmits, retransmitShare()),
	}}
}
